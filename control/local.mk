libibfm_a_SOURCES += \
	control/arguments.c \
	control/client.c \
	control/client.h \
	control/command.c \
	control/command.h \
	control/protocol.c \
	control/protocol.h \
	control/socket.c \
	control/socket.h
