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
	report/find.c \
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

# The page's files become C initializers, each ended by a NUL. Its scripts share one scope, and
# main.js starts it.
page_scripts = \
	report/web/dom.js \
	report/web/words.js \
	report/web/address.js \
	report/web/store.js \
	report/web/model.js \
	report/web/structure.js \
	report/web/layout.js \
	report/web/meshes.js \
	report/web/camera.js \
	report/web/draw.js \
	report/web/marks.js \
	report/web/map.js \
	report/web/table.js \
	report/web/listings.js \
	report/web/plots.js \
	report/web/detail.js \
	report/web/questions.js \
	report/web/sidebar.js \
	report/web/search.js \
	report/web/header.js \
	report/web/main.js
page_styles = report/web/style.css report/web/map.css
page_includes = report/web/body.inc report/web/style.inc report/web/script.inc \
	report/web/libraries.inc

report/web/body.inc: report/web/body.html
report/web/style.inc: $(page_styles)
report/web/script.inc: $(page_scripts)
report/web/libraries.inc: $(PAGE_LIBRARIES) report/web/libraries.txt
$(page_includes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { cat $^ | od -An -v -tu1 | $(SED) 's/  *\([0-9][0-9]*\)/\1,/g'; echo 0; } >$@
page_object = report/page.$(OBJEXT)
$(page_object): $(page_includes)

# The tarball carries the page's libraries, for distributions that have no packages of them.
dist-hook:
	@test $(words $(PAGE_LIBRARIES)) = 3 || { echo "the tarball needs the page's libraries" >&2; false; }
	for file in $(PAGE_LIBRARIES); do \
		folder=$(distdir)/report/web/libraries/$$(basename $$(dirname $$file)) && \
		$(MKDIR_P) $$folder && cp $$file $$folder || exit; \
	done

CLEANFILES += $(page_includes)
EXTRA_DIST += $(page_scripts) $(page_styles) report/web/body.html report/web/libraries.txt \
	report/web/libraries.d.ts report/web/.eslintrc.json report/web/jsconfig.json
