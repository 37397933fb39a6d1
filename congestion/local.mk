# Traffic classes.
libibfm_a_SOURCES += \
	conf/qos_rules.c \
	conf/qos_tables.c \
	conf/qos_values.c \
	conf/qos_values.h \
	policy/arbiter.c \
	policy/arbiter.h \
	policy/optional.h \
	policy/qos.c \
	policy/qos.h \
	policy/qos_tables.c \
	policy/qos_tables.h \
	policy/qos_weights.c \
	policy/qos_weights.h \
	policy/services.c \
	policy/services.h

# Congestion control.
libibfm_a_SOURCES += \
	congestion/model/hosts.c \
	congestion/model/internal.h \
	congestion/model/model.c \
	congestion/model/model.h \
	congestion/model/network.c \
	congestion/model/patterns.c \
	congestion/model/patterns.h \
	congestion/settings.c \
	congestion/settings.h \
	congestion/wire.h \
	policy/congestion.h

tests_unit_SOURCES += \
	tests/congestion/model.c \
	tests/congestion/settings.c \
	tests/qos/classes.c \
	tests/qos/support.h \
	tests/qos/tables.c
