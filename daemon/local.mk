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
	daemon/hooks.c \
	daemon/http.c \
	daemon/http_bridge.c \
	daemon/http_bridge.h \
	daemon/http_server.h \
	daemon/jobs_socket.c \
	daemon/loop.c \
	daemon/loop.h \
	daemon/options.c \
	daemon/options.h \
	daemon/other_ports.c \
	daemon/service.c \
	daemon/service.h

if HAVE_HTTP
libibfm_a_SOURCES += \
	daemon/api_server.c \
	daemon/certificate.c \
	daemon/certificate.h \
	daemon/http_server.c \
	daemon/http_wire.c \
	daemon/http_wire.h \
	daemon/tls.c \
	daemon/tls.h
else
libibfm_a_SOURCES += daemon/http_absent.c
endif

sbin_PROGRAMS += ibfmd
ibfmd_SOURCES = daemon/main.c $(command_rows)
ibfmd_CPPFLAGS = $(AM_CPPFLAGS) -DIBFMD
