libibfm_a_SOURCES += \
	sim/agents.c \
	sim/command.c \
	sim/delivery.c \
	sim/forward.c \
	sim/functions.c \
	sim/hosts.c \
	sim/internal.h \
	sim/links.c \
	sim/recorded.c \
	sim/sim.c \
	sim/sim.h \
	sim/snapshot.c \
	sim/snapshot.h \
	sim/transport.c \
	sim/verbs.c \
	sim/verbs.h \
	sim/umad/channel.c \
	sim/umad/channel.h \
	sim/umad/load.c \
	sim/umad/load.h \
	sim/umad/mad_agents.c \
	sim/umad/mad_layer.h \
	sim/umad/mad_private.h \
	sim/umad/mad_rmpp.c \
	sim/umad/mad_traffic.c \
	sim/umad/protocol.c \
	sim/umad/protocol.h \
	sim/umad/requests.c \
	sim/umad/server.c \
	sim/umad/server.h \
	sim/umad/sysfs.c

bin_PROGRAMS += ibfm-sim
ibfm_sim_SOURCES = sim/umad/main.c

# Loaded into other people's programs, so it links nothing but libc and is never sanitized.
pkglibexec_PROGRAMS += ibfm-umad.so
ibfm_umad_so_SOURCES = \
	sim/umad/preload.h \
	sim/umad/preload_device.c \
	sim/umad/preload_directories.c \
	sim/umad/preload_paths.c \
	sim/umad/protocol.c
ibfm_umad_so_CFLAGS = -std=c11 -pthread -fPIC -fvisibility=hidden $(WARNING_CFLAGS)
ibfm_umad_so_LDFLAGS = -shared
ibfm_umad_so_LDADD = -ldl
