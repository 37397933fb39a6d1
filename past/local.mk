libibfm_a_SOURCES += \
	past/archive.c \
	past/archive.h \
	past/evidence.c \
	past/evidence.h \
	past/frames.c \
	past/internal.h \
	past/jam.c \
	past/layouts.c \
	past/port_history.c \
	past/queries.h \
	past/replay.c \
	past/replay.h \
	past/replay_nodes.c \
	past/why.c
