libibfm_a_SOURCES += \
	policy/damping.h \
	policy/health.h \
	policy/hosts.c \
	policy/hosts.h \
	policy/http.h \
	policy/list.h \
	policy/mastership.h \
	policy/partitions.c \
	policy/partitions.h \
	policy/pattern.c \
	policy/pattern.h \
	policy/policy.c \
	policy/policy.h \
	policy/routing.h \
	policy/sa.h
