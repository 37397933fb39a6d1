libibfm_a_SOURCES += \
	sm/absorb.c \
	sm/agent.c \
	sm/apply.c \
	sm/apply.h \
	sm/forwarding.c \
	sm/forwarding.h \
	sm/links.c \
	sm/multicast_opening.c \
	sm/paths.c \
	sm/problems.c \
	sm/read.c \
	sm/sm.c \
	sm/sm.h \
	sm/snapshot.c \
	sm/spare.c \
	sm/state.h \
	sm/sweep.c \
	sm/traps.c \
	sm/write_forwarding.c \
	sm/write_port_tables.c \
	sm/write_ports.c

tests_unit_SOURCES += \
	tests/sm/bring_up.c \
	tests/sm/switch_info.c \
	tests/sm/window.c
