# Mastership.
libibfm_a_SOURCES += \
	manager/mastership.h \
	manager/mastership_commands.c \
	manager/mastership_commands.h \
	manager/outlook.c \
	manager/outlook.h \
	manager/replication/foreign.c \
	manager/replication/foreign.h \
	manager/replication/protocol.c \
	manager/replication/protocol.h \
	manager/replication/sink.c \
	manager/replication/sink.h \
	manager/replication/source.c \
	manager/replication/source.h \
	sm/election.c \
	sm/election.h \
	sm/election_internal.h \
	sm/election_messages.c \
	sm/election_rules.c \
	sm/peers.c \
	sm/peers.h \
	sm/sm_info.c \
	sm/sm_info.h

tests_unit_SOURCES += \
	tests/mastership/election.c \
	tests/mastership/managers.c \
	tests/mastership/managers.h \
	tests/mastership/outlook.c \
	tests/mastership/replication.c \
	tests/mastership/storms.c
