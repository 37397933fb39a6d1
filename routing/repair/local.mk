libibfm_a_SOURCES += \
	routing/repair/repair.c routing/repair/repair.h
tests_unit_SOURCES += tests/support/rig_manager.c
