libibfm_a_SOURCES += \
	connections/connections.h \
	connections/decode.h \
	mad/capture.h \
	mad/wire/packet.h

if HAVE_PCAP
libibfm_a_SOURCES += \
	connections/cm.c \
	connections/connections.c \
	connections/describe.c \
	connections/file.c \
	connections/frames.c \
	connections/mpa.c \
	connections/private_data.c \
	mad/blank_keys.c \
	mad/capture.c

tests_unit_SOURCES += \
	tests/connections/capture.c \
	tests/connections/decode.c
endif

dist_doc_DATA += docs/rdma.md
