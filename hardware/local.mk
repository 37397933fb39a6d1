libibfm_a_SOURCES += \
	hardware/ask.c \
	hardware/ask.h \
	hardware/inventory.c \
	hardware/inventory.h
