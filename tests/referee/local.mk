# Its own flags keep ibfm's headers and sanitizers out of it.
check_PROGRAMS += tests/referee/referee
tests_referee_referee_CPPFLAGS = -D_GNU_SOURCE
tests_referee_referee_CFLAGS = -std=c11 $(WARNING_CFLAGS)
tests_referee_referee_LDADD = -libnetdisc -libmad -libumad
tests_referee_referee_SOURCES = \
	tests/referee/changes.c \
	tests/referee/jobs.c \
	tests/referee/main.c \
	tests/referee/paths.c \
	tests/referee/quality.c \
	tests/referee/referee.h \
	tests/referee/routes.c \
	tests/referee/subnet.c

check_PROGRAMS += tests/referee/attributes
tests_referee_attributes_CPPFLAGS = $(tests_referee_referee_CPPFLAGS)
tests_referee_attributes_CFLAGS = $(tests_referee_referee_CFLAGS)
tests_referee_attributes_LDADD = $(tests_referee_referee_LDADD)
tests_referee_attributes_SOURCES = tests/referee/attributes.c
