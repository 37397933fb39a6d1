libibfm_a_SOURCES += \
	perf/absences.c \
	perf/assessment.c \
	perf/assessment.h \
	perf/counters.c \
	perf/counters.h \
	perf/poll.c \
	perf/poll.h \
	perf/poller.c \
	perf/poller.h \
	perf/survey.c \
	perf/survey.h
