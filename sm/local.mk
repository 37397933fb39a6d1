libibfm_a_SOURCES += \
	sm/sm.h
