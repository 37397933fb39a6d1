libibfm_a_SOURCES += \
	manager/announce.c \
	manager/command.c \
	manager/command.h \
	manager/congestion_feature.c \
	manager/cycle.c \
	manager/cycle.h \
	manager/damping_feature.c \
	manager/feature.h \
	manager/health_feature.c \
	manager/keys_feature.c \
	manager/maintenance_feature.c \
	manager/manager.c \
	manager/manager.h \
	manager/mastership_feature.c \
	manager/multicast_feature.c \
	manager/pacing.c \
	manager/pacing.h \
	manager/partitions_feature.c \
	manager/planning.c \
	manager/policy_feature.c \
	manager/qos_feature.c \
	manager/remembered_lids.c \
	manager/replication_feature.c \
	manager/sa_feature.c \
	manager/status.c \
	store/records.c

tests_unit_SOURCES += \
	tests/store/records.c
