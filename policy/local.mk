libibfm_a_SOURCES += \
	policy/arbiter.c \
	policy/arbiter.h \
	policy/bindings.c \
	policy/bindings.h \
	policy/congestion.h \
	policy/health.h \
	policy/host_index.c \
	policy/host_parse.c \
	policy/hosts.c \
	policy/hosts.h \
	policy/list.h \
	policy/partitions.c \
	policy/partitions.h \
	policy/pattern.c \
	policy/pattern.h \
	policy/policy.c \
	policy/policy.h \
	policy/qos.c \
	policy/qos.h \
	policy/qos_tables.c \
	policy/qos_tables.h \
	policy/qos_weights.c \
	policy/qos_weights.h \
	policy/routing.h \
	policy/sa.h \
	policy/services.c \
	policy/services.h
