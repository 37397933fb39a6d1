#include "cli/commands.h"

const struct cli_command fabric_commands[] = {
	{ 0 },
};
