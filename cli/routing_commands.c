#include "cli/commands.h"

const struct cli_command routing_commands[] = {
	{ 0 },
};
