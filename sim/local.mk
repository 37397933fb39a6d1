libibfm_a_SOURCES += \
	manager/cables.c \
	manager/cables.h \
	manager/damping.h \
	manager/drains.c \
	manager/maintenance.h \
	manager/operations.c \
	manager/rebalance.c \
	manager/replace.c \
	routing/repair/attainable.c \
	routing/repair/attainable.h \
	routing/repair/opening.c \
	routing/repair/opening.h \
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
	tests/manager/damping.c \
	tests/manager/discovery.c \
	tests/manager/healing.c \
	tests/manager/maintenance.c \
	tests/sim/fabric.c \
	tests/storm/faults.c \
	tests/storm/planted.c \
	tests/storm/safety.c \
	tests/storm/safety.h \
	tests/storm/hard.c tests/storm/seeds.c \
	tests/storm/storm.c \
	tests/storm/storm.h \
	tests/support/traffic.c \
	tests/support/traffic.h
dist_doc_DATA += docs/healing.md docs/simulator.md
