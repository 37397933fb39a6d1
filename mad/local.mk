libibfm_a_SOURCES += \
	mad/attempt.c \
	mad/engine.c \
	mad/engine.h \
	mad/engine_state.h \
	mad/inbound.c \
	mad/queue.c \
	mad/transport.h \
	mad/window.c \
	mad/window.h \
	mad/wire/ib.h \
	mad/wire/link.c \
	mad/wire/link.h \
	mad/wire/mad.c \
	mad/wire/mad.h \
	mad/wire/port_info.h

tests_unit_SOURCES += \
	tests/mad/engine.c
