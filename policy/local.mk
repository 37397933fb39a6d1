libibfm_a_SOURCES += \
	policy/bindings.c \
	policy/bindings.h \
	policy/damping.h \
	policy/health.h \
	policy/host_index.c \
	policy/hosts.c \
	policy/hosts.h \
	policy/http.h \
	policy/list.h \
	policy/mastership.h \
	policy/partitions.c \
	policy/partitions.h \
	policy/pattern.c \
	policy/pattern.h \
	policy/policy.c \
	policy/policy.h \
	policy/routing.h \
	policy/sa.h

# Elsewhere.
libibfm_a_SOURCES += \
	manager/host_names.c \
	manager/keys_feature.h \
	manager/member_request.c \
	manager/member_request.h \
	manager/partition_commands.c \
	manager/partition_edit.c \
	manager/partition_edit.h \
	manager/partition_records.c \
	manager/partition_records.h \
	manager/partition_report.c \
	manager/partitions_feature.h \
	manager/policy_feature.h \
	manager/reload.c \
	manager/routing_policy.c \
	manager/routing_policy.h \
	manager/rules_in_force.c \
	manager/rules_in_force.h \
	plan/changes.c \
	plan/changes.h \
	plan/fixed_tables.c \
	plan/fixed_tables.h \
	plan/members.c \
	plan/members.h \
	plan/pkey_tables.c \
	plan/pkey_tables.h

tests_unit_SOURCES += \
	tests/policy/automation.c \
	tests/policy/hosts.c \
	tests/policy/keys.c \
	tests/policy/names.c \
	tests/policy/partitions.c \
	tests/policy/reload.c \
	tests/policy/routing.c \
	tests/policy/cluster.c \
	tests/policy/cluster.h
