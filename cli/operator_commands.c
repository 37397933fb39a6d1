#include "cli/commands.h"

const struct cli_command operator_commands[] = {
	{ 0 },
};
