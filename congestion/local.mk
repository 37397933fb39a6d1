libibfm_a_SOURCES += \
	congestion/log.c \
	congestion/manager.c \
	congestion/manager.h \
	congestion/report.c \
	congestion/report.h \
	congestion/settings.c \
	congestion/settings.h \
	congestion/targets.c \
	congestion/targets.h \
	congestion/visit.c \
	congestion/visit.h \
	congestion/wire.h \
	congestion/model/hosts.c \
	congestion/model/internal.h \
	congestion/model/model.c \
	congestion/model/model.h \
	congestion/model/network.c \
	congestion/model/patterns.c \
	congestion/model/patterns.h
