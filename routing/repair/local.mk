libibfm_a_SOURCES += \
	routing/repair/repair.h
