/* The lists of commands that make up `ibfm`, one for each topic. */
#pragma once

#include "cli/cli.h"

extern const struct cli_command fabric_commands[];
extern const struct cli_command topology_commands[];
extern const struct cli_command operator_commands[];
extern const struct cli_command routing_commands[];
extern const struct cli_command sa_commands[];
extern const struct cli_command policy_commands[];
extern const struct cli_command partition_commands[];
extern const struct cli_command qos_commands[];
extern const struct cli_command congestion_commands[];
extern const struct cli_command connections_commands[];
extern const struct cli_command maintenance_commands[];
extern const struct cli_command mastership_commands[];

/* In the order of `ibfm --help`, ending in NULL. */
extern const struct cli_command *const all_commands[];
