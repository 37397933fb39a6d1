libibfm_a_SOURCES += \
	sma/agent.h \
	sma/congestion.c \
	sma/forwarding.c \
	sma/link.c \
	sma/performance.c \
	sma/port_info.c \
	sma/port_tables.c \
	sma/profiles.c \
	sma/profiles.h \
	sma/sma.c \
	sma/sma.h \
	sma/table.c \
	sma/traps.c \
	sma/vendor.c \
	sma/virtual.c
