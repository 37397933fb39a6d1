#include "commands/commands.h"

const struct command *const all_commands[] = {
	fabric_commands,     topology_commands,	  operator_commands,
	on_call_commands,    support_commands,	  routing_commands,
	sa_commands,	     policy_commands,	  partition_commands,
	qos_commands,	     congestion_commands, connections_commands,
	job_commands,	     api_commands,	  maintenance_commands,
	mastership_commands, state_commands,	  NULL,
};
