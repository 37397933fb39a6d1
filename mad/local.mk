libibfm_a_SOURCES += \
	mad/engine.h \
	mad/transport.h \
	mad/wire/ib.h \
	mad/wire/link.c \
	mad/wire/link.h \
	mad/wire/mad.c \
	mad/wire/mad.h
