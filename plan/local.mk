libibfm_a_SOURCES += \
	plan/names.c \
	plan/partitions.c \
	plan/plan.h \
	plan/qos.c \
	plan/steps.h
