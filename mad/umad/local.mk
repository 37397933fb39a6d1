libibfm_a_SOURCES += \
	mad/umad/device.c \
	mad/umad/device.h \
	mad/umad/ports.c \
	mad/umad/ports.h \
	mad/umad/transport.c \
	mad/umad/transport.h \
	mad/umad/watch.c \
	mad/umad/watch.h
