dist_man_MANS = man/ibfm-sim.1
nodist_man_MANS = man/ibfm.1 man/ibfm.yaml.5 man/ibfmd.8

# The commands come from their table, and the settings from the schema.
noinst_PROGRAMS = commands/manual conf/manual
commands_manual_SOURCES = commands/manual.c
conf_manual_SOURCES = conf/manual.c

man/ibfm.1: $(srcdir)/man/ibfm.1.in commands/manual$(EXEEXT) Makefile
	$(AM_V_at)$(MKDIR_P) $(@D) && commands/manual$(EXEEXT) >man/commands.roff
	$(substitute) -e '/^[@]COMMANDS@/ { r man/commands.roff' -e 'd; }' $(srcdir)/man/ibfm.1.in >$@

man/ibfm.yaml.5: $(srcdir)/man/ibfm.yaml.5.in conf/manual$(EXEEXT) Makefile
	$(AM_V_at)$(MKDIR_P) $(@D) && conf/manual$(EXEEXT) >man/settings.roff
	$(substitute) -e '/^[@]SETTINGS@/ { r man/settings.roff' -e 'd; }' \
		$(srcdir)/man/ibfm.yaml.5.in >$@

man/ibfmd.8: $(srcdir)/man/ibfmd.8.in Makefile
	$(substitute) $(srcdir)/man/ibfmd.8.in >$@

CLEANFILES += $(nodist_man_MANS) man/commands.roff man/settings.roff
EXTRA_DIST += man/ibfm.1.in man/ibfm.yaml.5.in man/ibfmd.8.in
