libibfm_a_SOURCES += \
	cli/support.c \
	cli/support.h \
	daemon/events.c \
	daemon/hooks.c \
	daemon/http.c \
	daemon/http_bridge.c \
	daemon/http_bridge.h \
	daemon/http_server.h \
	daemon/reports.h \
	daemon/trace.c \
	report/cabling.h \
	report/cabling_compare.c \
	report/cabling_pattern.c \
	report/cabling_plan.c \
	report/describe.c \
	report/describe.h \
	report/exports.c \
	report/exports.h \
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
	report/slurm.c \
	report/tiers.c \
	report/tiers.h \
	store/history.c \
	store/history.h

if HAVE_HTTP
libibfm_a_SOURCES += daemon/http_server.c
else
libibfm_a_SOURCES += daemon/http_absent.c
endif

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

dist_doc_DATA += docs/operating.md docs/page.png
operatingexamplesdir = $(docdir)/examples
dist_operatingexamples_DATA = packaging/examples/alerts.yml
dist_operatingexamples_SCRIPTS = packaging/examples/slurm-drain-hook
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/ibfm.bash

tests_unit_SOURCES += tests/report/cabling.c tests/report/exports.c tests/report/commands.c
