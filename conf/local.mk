libibfm_a_SOURCES += \
	conf/conf.c \
	conf/conf.h \
	conf/document.c \
	conf/document.h \
	conf/files.c \
	conf/files.h \
	conf/import.h \
	conf/import_congestion.c \
	conf/import_drafts.c \
	conf/import_drafts.h \
	conf/import_keys.c \
	conf/import_leftovers.c \
	conf/import_options.c \
	conf/import_partitions.c \
	conf/import_parts.h \
	conf/import_qos.c \
	conf/import_routing.c \
	conf/integers.h \
	conf/last_good.c \
	conf/last_good.h \
	conf/opensm.c \
	conf/opensm.h \
	conf/quantities.c \
	conf/schema.c \
	conf/schema.h \
	conf/section_congestion.c \
	conf/section_damping.c \
	conf/section_groups.c \
	conf/section_health.c \
	conf/section_http.c \
	conf/section_keys.c \
	conf/section_mastership.c \
	conf/section_partitions.c \
	conf/section_policy.c \
	conf/section_qos.c \
	conf/section_routing.c \
	conf/section_sa.c \
	conf/sections.h \
	conf/tables_file.c \
	conf/values.c

# Elsewhere.
tests_unit_SOURCES += \
	tests/conf/files.c \
	tests/conf/import.c \
	tests/conf/reading.c \
	tests/conf/schema.c \
	tests/conf/support.h

# The sample, and the manual page, whose settings come from the schema.
dist_doc_DATA += conf/ibfm.yaml docs/configuration.md docs/import.md docs/partitions.md
nodist_man5_MANS = man/ibfm.yaml.5
noinst_PROGRAMS = conf/manual
conf_manual_SOURCES = conf/manual.c

man/ibfm.yaml.5: $(srcdir)/man/ibfm.yaml.5.in conf/manual$(EXEEXT) Makefile
	$(AM_V_at)$(MKDIR_P) $(@D) && conf/manual$(EXEEXT) >man/settings.roff
	$(substitute) -e '/^[@]SETTINGS@/ { r man/settings.roff' -e 'd; }' \
		$(srcdir)/man/ibfm.yaml.5.in >$@

CLEANFILES += $(nodist_man5_MANS) man/settings.roff
EXTRA_DIST += man/ibfm.yaml.5.in
