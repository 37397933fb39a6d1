/* The one table of commands, for `ibfm` and ibfmd alike; control/command.h describes a row. Each
 * file here has the rows of one topic, with the code that prints their results. */
#pragma once

#include "cli/cli.h"

/* For what `ibfm` does by itself. ibfmd is built without that, and so without its libraries. */
#ifdef IBFMD
#define IN_IBFM(function) (false ? (function) : NULL)
#else
#define IN_IBFM(function) (function)
#endif

extern const struct command fabric_commands[], topology_commands[], operator_commands[],
	on_call_commands[], support_commands[], routing_commands[], sa_commands[],
	policy_commands[], partition_commands[], qos_commands[], congestion_commands[],
	connections_commands[], job_commands[], api_commands[], maintenance_commands[],
	mastership_commands[], state_commands[];

/* In the order of `ibfm --help`. */
extern const struct command *const all_commands[];
