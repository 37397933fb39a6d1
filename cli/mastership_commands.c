#include "cli/commands.h"

const struct cli_command mastership_commands[] = {
	{ 0 },
};
