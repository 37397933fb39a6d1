# Units and manual pages, which name the directories that were configured.
substitute = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	-e 's|[@]VERSION@|$(VERSION)|g' -e 's|[@]bindir@|$(bindir)|g' \
	-e 's|[@]sbindir@|$(sbindir)|g' -e 's|[@]sysconfdir@|$(sysconfdir)|g' \
	-e 's|[@]localstatedir@|$(localstatedir)|g' -e 's|[@]runstatedir@|$(runstatedir)|g'
unit_template = $(srcdir)/packaging/ibfmd.service.in

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = packaging/ibfmd.service packaging/ibfmd@.service

modulesloaddir = $(prefix)/lib/modules-load.d
dist_modulesload_DATA = packaging/ibfm.conf

packaging/ibfmd.service: $(unit_template) Makefile
	$(substitute) -e 's|[@]FOR_PORT@||; s|[@]SOCKET@|ibfmd|; s|[@]PORT_OPTION@||' \
		$(unit_template) >$@

packaging/ibfmd@.service: $(unit_template) Makefile
	$(substitute) -e 's|[@]FOR_PORT@| for port %i|; s|[@]SOCKET@|%i|; s|[@]PORT_OPTION@| -g %i|' \
		$(unit_template) >$@

nodist_man1_MANS = man/ibfm.1
nodist_man8_MANS = man/ibfmd.8
EXTRA_PROGRAMS += cli/manual
cli_manual_SOURCES = cli/manual.c

man/commands.roff: cli/manual$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cli/manual$(EXEEXT) >$@

man/ibfm.1: $(srcdir)/man/ibfm.1.in man/commands.roff Makefile
	$(substitute) -e '/^[@]COMMANDS@/ { r man/commands.roff' -e 'd; }' $(srcdir)/man/ibfm.1.in >$@

man/ibfmd.8: $(srcdir)/man/ibfmd.8.in Makefile
	$(substitute) $(srcdir)/man/ibfmd.8.in >$@

CLEANFILES += $(systemdunit_DATA) $(nodist_man1_MANS) $(nodist_man8_MANS) man/commands.roff \
	cli/manual$(EXEEXT)
EXTRA_DIST += man/ibfm.1.in man/ibfmd.8.in packaging/ibfmd.service.in
dist_doc_DATA += COPYING COPYING.BSD-2-Clause COPYING.GPL-2.0 docs/daemon.md docs/mastership.md \
	docs/testing.md

# Tests.
include tests/referee/local.mk

EXTRA_DIST += bench tests/run tests/system

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local: test-programs
	$(top_srcdir)/scripts/check-includes
	BUILD=$(abs_builddir) $(top_srcdir)/tests/run

.PHONY: test-programs
