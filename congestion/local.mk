# Traffic classes, which congestion control builds on.
libibfm_a_SOURCES += \
	policy/congestion.h \
	policy/qos.c \
	policy/qos.h \
	policy/services.c \
	policy/services.h
