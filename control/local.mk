libibfm_a_SOURCES += \
	control/client.c \
	control/client.h \
	control/protocol.c \
	control/protocol.h \
	control/socket.c \
	control/socket.h
