libibfm_a_SOURCES += \
	mad/attempt.c \
	mad/blank_keys.c \
	mad/capture.h \
	mad/engine.c \
	mad/engine.h \
	mad/engine_state.h \
	mad/inbound.c \
	mad/queue.c \
	mad/reconciler.c \
	mad/reconciler.h \
	mad/transport.h \
	mad/umad/device.c \
	mad/umad/device.h \
	mad/umad/ports.c \
	mad/umad/ports.h \
	mad/umad/transport.c \
	mad/umad/transport.h \
	mad/umad/watch.c \
	mad/umad/watch.h \
	mad/window.c \
	mad/window.h \
	mad/wire/devices.h \
	mad/wire/ib.h \
	mad/wire/link.c \
	mad/wire/link.h \
	mad/wire/mad.c \
	mad/wire/mad.h \
	mad/wire/packet.h \
	mad/wire/port_info.h \
	mad/wire/vendor.c \
	mad/wire/vendor.h \
	mad/wire/virtual.h

if HAVE_PCAP
libibfm_a_SOURCES += mad/capture.c
endif
