#include "cli/commands.h"

const struct cli_command qos_commands[] = {
	{ 0 },
};
