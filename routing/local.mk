libibfm_a_SOURCES += \
	routing/routing.h
