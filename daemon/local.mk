sbin_PROGRAMS += ibfmd
ibfmd_SOURCES = daemon/main.c

libibfm_a_SOURCES += \
	daemon/basics.c \
	daemon/capture.c \
	daemon/control_client.c \
	daemon/control_client.h \
	daemon/control_server.c \
	daemon/control_server.h \
	daemon/daemon.c \
	daemon/daemon.h \
	daemon/home.c \
	daemon/home.h \
	daemon/loop.c \
	daemon/loop.h \
	daemon/options.c \
	daemon/options.h \
	daemon/reports.c \
	daemon/service.c \
	daemon/service.h

include manager/replication/local.mk

tests_unit_SOURCES += \
	tests/cli/parse.c \
	tests/daemon/control.c \
	tests/mad/ports.c \
	tests/store/store.c
