libibfm_a_SOURCES += \
	plan/lids.c \
	plan/links.c \
	plan/names.c \
	plan/partitions.c \
	plan/plan.c \
	plan/plan.h \
	plan/qos.c \
	plan/routes.c \
	plan/steps.h
