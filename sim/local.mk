libibfm_a_SOURCES += \
	sim/command.c \
	sim/forward.c \
	sim/hosts.c \
	sim/internal.h \
	sim/links.c \
	sim/sim.c \
	sim/sim.h \
	sim/snapshot.c \
	sim/snapshot.h \
	sim/transport.c \
	sim/verbs.c \
	sim/verbs.h

tests_unit_SOURCES += \
	tests/sim/fabric.c \
	tests/support/rig.c \
	tests/support/rig.h
