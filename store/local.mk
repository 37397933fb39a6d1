libibfm_a_SOURCES += \
	store/records.h
