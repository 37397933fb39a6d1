libibfm_a_SOURCES += \
	cli/change.c \
	cli/cli.c \
	cli/cli.h \
	cli/complete.c \
	cli/help.c \
	cli/parse.c \
	cli/parse.h
