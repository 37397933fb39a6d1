#include "cli/commands.h"

const struct cli_command congestion_commands[] = {
	{ 0 },
};
