libibfm_a_SOURCES += \
	perf/absences.c \
	perf/assessment.c \
	perf/assessment.h \
	perf/census.c \
	perf/census.h \
	perf/census_entries.c \
	perf/counters.c \
	perf/counters.h \
	perf/counters_text.c \
	perf/limits.c \
	perf/limits.h \
	perf/poll.c \
	perf/poll.h \
	perf/poller.c \
	perf/poller.h \
	perf/survey.c \
	perf/survey.h
