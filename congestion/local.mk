# Traffic classes.
libibfm_a_SOURCES += \
	cli/offline.c \
	cli/offline.h \
	conf/import_nodes.c \
	conf/import_nodes.h \
	conf/import_qos_blocks.c \
	conf/import_qos_blocks.h \
	conf/import_qos_policy.c \
	conf/import_qos_terms.c \
	conf/import_qos_terms.h \
	conf/qos_rules.c \
	conf/qos_tables.c \
	conf/qos_values.c \
	conf/qos_values.h \
	manager/qos_report.c \
	manager/qos_report.h \
	manager/report_job.c \
	manager/report_job.h \
	policy/arbiter.c \
	policy/arbiter.h \
	policy/optional.h \
	policy/qos.c \
	policy/qos.h \
	policy/qos_tables.c \
	policy/qos_tables.h \
	policy/qos_weights.c \
	policy/qos_weights.h \
	policy/services.c \
	policy/services.h

# Congestion control.
libibfm_a_SOURCES += \
	cli/congestion_plot.c \
	cli/congestion_simulate.c \
	cli/congestion_simulate.h \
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
	congestion/targets.c \
	congestion/targets.h \
	congestion/visit.c \
	congestion/visit.h \
	congestion/wire.h \
	policy/congestion.h

tests_unit_SOURCES += \
	tests/congestion/manager.c \
	tests/congestion/model.c \
	tests/congestion/settings.c \
	tests/qos/classes.c \
	tests/qos/import.c \
	tests/qos/managed.c \
	tests/qos/support.h \
	tests/qos/tables.c
dist_doc_DATA += \
	docs/congestion.md \
	docs/qos.md
