libibfm_a_SOURCES += \
	base/directory.c \
	base/directory.h \
	control/client.c \
	control/client.h \
	control/protocol.c \
	control/protocol.h \
	control/socket.c \
	control/socket.h
