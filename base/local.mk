libibfm_a_SOURCES += \
	base/alloc.c \
	base/alloc.h \
	base/arena.c \
	base/arena.h \
	base/bytes.h \
	base/clock.c \
	base/clock.h \
	base/error.c \
	base/error.h \
	base/event.c \
	base/event.h \
	base/intern.c \
	base/intern.h \
	base/json.c \
	base/json.h \
	base/log.c \
	base/log.h \
	base/map.c \
	base/map.h \
	base/parallel.c \
	base/parallel.h \
	base/random.h \
	base/rate_limit.h \
	base/text.c \
	base/text.h \
	base/util.h \
	base/vec.c \
	base/vec.h \
	base/workers.c \
	base/workers.h

tests_unit_SOURCES += tests/base/clock.c tests/base/containers.c tests/base/text.c
