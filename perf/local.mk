libibfm_a_SOURCES += \
	manager/health.h \
	perf/absences.c \
	perf/assessment.c \
	perf/assessment.h \
	perf/counters.c \
	perf/counters.h \
	perf/poller.c \
	perf/poller.h \
	perf/survey.c \
	perf/survey.h \
	perf/visit.c \
	perf/visit.h
tests_unit_SOURCES += tests/perf/counters.c tests/perf/health.c
