libibfm_a_SOURCES += \
	probe/assumptions.c \
	probe/findings.h \
	probe/open_questions.c \
	probe/probe.c \
	probe/probe.h \
	probe/questions.c \
	probe/questions.h \
	probe/recording/recording.c \
	probe/recording/recording.h
