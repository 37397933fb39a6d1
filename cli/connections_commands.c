#include "cli/commands.h"

const struct cli_command connections_commands[] = {
	{ 0 },
};
