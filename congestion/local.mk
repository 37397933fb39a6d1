libibfm_a_SOURCES += \
	congestion/blocks.c \
	congestion/log.c \
	congestion/manager.c \
	congestion/manager.h \
	congestion/model/hosts.c \
	congestion/model/internal.h \
	congestion/model/model.c \
	congestion/model/model.h \
	congestion/model/network.c \
	congestion/model/patterns.c \
	congestion/model/patterns.h \
	congestion/report.c \
	congestion/report.h \
	congestion/settings.c \
	congestion/settings.h \
	congestion/target.h \
	congestion/wire.h
