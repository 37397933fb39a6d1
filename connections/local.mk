libibfm_a_SOURCES += \
	connections/connections.h \
	connections/decode.h

if HAVE_PCAP
libibfm_a_SOURCES += \
	connections/cm.c \
	connections/connections.c \
	connections/describe.c \
	connections/file.c \
	connections/frames.c \
	connections/mpa.c \
	connections/private_data.c
endif
