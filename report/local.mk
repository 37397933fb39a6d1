libibfm_a_SOURCES += \
	report/cables.c \
	report/cables.h \
	report/cabling.h \
	report/cabling_cells.c \
	report/cabling_cells.h \
	report/cabling_compare.c \
	report/cabling_pattern.c \
	report/cabling_plan.c \
	report/describe.c \
	report/describe.h \
	report/exports.c \
	report/exports.h \
	report/fitness.c \
	report/fitness.h \
	report/hardware.c \
	report/hardware.h \
	report/health.h \
	report/links.c \
	report/map.c \
	report/metrics.c \
	report/metrics.h \
	report/nodes.c \
	report/page.c \
	report/page.h \
	report/sheet.c \
	report/sheet.h \
	report/host_places.c \
	report/host_places.h \
	report/kubernetes.c \
	report/slurm.c \
	report/table.c \
	report/table.h \
	report/tiers.c \
	report/tiers.h \
	report/topology.c \
	report/topology.h

# The page's files become C initializers, each ended by a NUL.
page_scripts = \
	report/web/model.js \
	report/web/layout.js \
	report/web/map.js \
	report/web/panels.js \
	report/web/main.js
page_includes = report/web/body.inc report/web/style.inc report/web/script.inc

report/web/body.inc: report/web/body.html
report/web/style.inc: report/web/style.css
report/web/script.inc: $(page_scripts)
$(page_includes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { cat $^ | od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
page_object = report/page.$(OBJEXT)
$(page_object): $(page_includes)

CLEANFILES += $(page_includes)
EXTRA_DIST += $(page_scripts) report/web/body.html report/web/style.css \
	report/web/.eslintrc.json report/web/jsconfig.json
