libibfm_a_SOURCES += \
	manager/sa_feature.h \
	sa/aliases.c \
	sa/gid.c \
	sa/gid.h \
	sa/groups.c \
	sa/groups.h \
	sa/inventory.c \
	sa/joins.c \
	sa/joins.h \
	sa/layout.c \
	sa/layout.h \
	sa/listing.c \
	sa/listing.h \
	sa/match.c \
	sa/members.c \
	sa/path.c \
	sa/path.h \
	sa/path_records.c \
	sa/ports.c \
	sa/ports.h \
	sa/qos_records.c \
	sa/query.c \
	sa/query.h \
	sa/queue.c \
	sa/queue.h \
	sa/recent.c \
	sa/recent.h \
	sa/refusals.c \
	sa/refusals.h \
	sa/registrations.h \
	sa/reports.c \
	sa/reports.h \
	sa/restore.c \
	sa/restore.h \
	sa/routes.c \
	sa/routes.h \
	sa/sa.c \
	sa/sa.h \
	sa/selector.c \
	sa/selector.h \
	sa/services.c \
	sa/standing.c \
	sa/standing.h \
	sa/state.h \
	sa/stored.c \
	sa/stored.h \
	sa/subscriptions.c \
	sa/tables.c \
	sm/alias_writer.c \
	sm/alias_writer.h
tests_unit_SOURCES += \
	tests/sa/client.c \
	tests/sa/client.h \
	tests/sa/groups.c \
	tests/sa/paths.c \
	tests/sa/records.c \
	tests/sa/registrations.c

# Its own flags keep ibfm's headers and sanitizers out of it.
check_PROGRAMS += tests/sa-ask
tests_sa_ask_CPPFLAGS = -D_GNU_SOURCE
tests_sa_ask_CFLAGS = -std=c11 $(WARNING_CFLAGS)
tests_sa_ask_LDADD = -libumad
tests_sa_ask_SOURCES = tests/sa/ask/main.c

check_PROGRAMS += tests/sa-load
tests_sa_load_SOURCES = tests/sa/load/main.c

dist_doc_DATA += docs/administration.md
