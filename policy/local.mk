libibfm_a_SOURCES += \
	policy/policy.c \
	policy/policy.h
