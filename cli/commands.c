#include "cli/commands.h"

const struct cli_command *const all_commands[] = {
	fabric_commands,
	topology_commands,
	operator_commands,
	routing_commands,
	sa_commands,
	policy_commands,
	partition_commands,
	qos_commands,
	congestion_commands,
	connections_commands,
	maintenance_commands,
	mastership_commands,
	NULL,
};
