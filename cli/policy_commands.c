#include "cli/commands.h"

const struct cli_command policy_commands[] = {
	{ 0 },
};
