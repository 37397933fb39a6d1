#include "cli/commands.h"

const struct cli_command sa_commands[] = {
	{ 0 },
};
