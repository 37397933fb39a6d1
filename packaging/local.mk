include tests/referee/local.mk

EXTRA_DIST += bench tests/run tests/system

test-programs: all $(check_PROGRAMS)

check-local: test-programs
	$(top_srcdir)/scripts/check-includes
	BUILD=$(abs_builddir) $(top_srcdir)/tests/run

.PHONY: test-programs
