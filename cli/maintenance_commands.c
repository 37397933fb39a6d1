#include "cli/commands.h"

const struct cli_command maintenance_commands[] = {
	{ 0 },
};
