if HAVE_CHECK
check_PROGRAMS += tests/unit
endif

# What the unit tests share with the fuzzer.
test_support = \
	tests/fuzz/fuzz.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/answers.c \
	tests/fuzz/files.c \
	tests/fuzz/requests.c \
	tests/support/rig.c \
	tests/support/rig.h \
	tests/support/rig_manager.c \
	tests/support/scratch.c \
	tests/support/scratch.h \
	tests/support/test.h

tests_unit_SOURCES += $(test_support) tests/support/test.c tests/fuzz/corpus.c
tests/fuzz/corpus.$(OBJEXT): AM_CPPFLAGS += -DSOURCE_DIR='"$(abs_top_srcdir)"'
tests_unit_LDADD = $(LDADD) $(CHECK_LIBS)

# For scripts/fuzz, which builds it with clang.
EXTRA_PROGRAMS += tests/fuzzer
tests_fuzzer_SOURCES = $(test_support) tests/fuzz/main.c
tests_fuzzer_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST += tests/fuzz/corpus tests/fuzz/unguided.txt
