libibfm_a_SOURCES += \
	plan/changes.c \
	plan/changes.h \
	plan/doubts.c \
	plan/enforcement.c \
	plan/fixed_tables.c \
	plan/fixed_tables.h \
	plan/inherit.c \
	plan/kept_keys.c \
	plan/lids.c \
	plan/links.c \
	plan/members.c \
	plan/members.h \
	plan/names.c \
	plan/partitions.c \
	plan/pkey_homes.c \
	plan/pkey_tables.c \
	plan/pkey_tables.h \
	plan/plan.c \
	plan/plan.h \
	plan/qos.c \
	plan/room.c \
	plan/roster.c \
	plan/roster.h \
	plan/routes.c \
	plan/separation.c \
	plan/steps.h
