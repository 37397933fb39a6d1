#include "cli/commands.h"

#include <locale.h>

int main(int argc, char **argv)
{
	static const struct cli_command *const lists[] = {
		fabric_commands,      topology_commands,   operator_commands,
		routing_commands,     sa_commands,	   policy_commands,
		qos_commands,	      congestion_commands, connections_commands,
		maintenance_commands, mastership_commands, NULL,
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cli_main(lists, argc, argv);
}
