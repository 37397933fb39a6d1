if HAVE_CHECK
check_PROGRAMS += tests/unit
endif
tests_unit_SOURCES += tests/support/test.c tests/support/test.h
tests_unit_LDADD = $(LDADD) $(CHECK_LIBS)
