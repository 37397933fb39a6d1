#include "daemon/options.h"

#include "cli/parse.h"
#include "commands/live.h"
#include "policy/policy.h"
#include "routing/routing.h"

static const struct argument arguments[] = {
	{ "config", "FILE", "default: " SYSCONFDIR "/ibfm/ibfm.yaml, if it exists" },
	{ "state_dir", "DIR", "default: " LOCALSTATEDIR "/lib/ibfm/PORT-GUID" },
	{ "socket", "PATH", "default: " RUNSTATEDIR "/ibfm/PORT-GUID.sock" },
	{ "once", .help = "exit at SUBNET UP: with 0, or 1 if a node was left out" },
	{ "priority", "N", "from 0 (the default) to 15; the highest becomes master",
	  ARGUMENT_INTEGER, .most = PRIORITY_MAX },
	{ "observe", .help = "follow the fabric, but never manage it or write to it" },
	{ "routing", "ENGINE", "in place of the configured one" },
	{ "capture", "FILE", "write the MADs that are sent and received, for Wireshark" },
	CLI_PORT_OPTIONS,
	{ "verbose", .help = "log debugging detail", .letter = 'v' },
	{ "help", .help = "show this help", .letter = 'h' },
	{ "version", .help = "show the version" },
	{ 0 },
};
static const struct command command = { "ibfmd", .arguments = arguments };

void daemon_print_usage(void)
{
	puts("Usage: ibfmd [OPTION...]\n\nManages an InfiniBand subnet. Runs in the foreground and "
	     "logs to standard error.");
	cli_print_options(&command, NULL);
	puts("\nSIGHUP reloads the configuration. SIGTERM stops the daemon and leaves the fabric "
	     "running.");
}

bool daemon_options_parse(struct daemon_options *options, json_t *given, int argc, char **argv,
			  struct error *error)
{
	const struct cli_call call = { .arguments = given };

	if (!cli_parse(&command, NULL, argc, argv, given, error))
		return false;
	FOR_EACH_OPTION (option, &command)
		if (cli_text(&call, option->name) && !*cli_text(&call, option->name))
			return FAIL(error, "%s needs a value", argument_label(option).text);
	*options = (struct daemon_options){ cli_text(&call, "config"),
					    cli_text(&call, "state_dir"),
					    cli_text(&call, "socket"),
					    cli_text(&call, "routing"),
					    cli_text(&call, "capture"),
					    .priority = json_object_get(given, "priority")
								? (int)json_get_integer(given,
											"priority")
								: -1,
					    .once = json_get_flag(given, "once"),
					    .observe = json_get_flag(given, "observe") };
	if (options->engine && !routing_check_engine(options->engine, error))
		return false;
	if (options->once && options->observe)
		return FAIL(error,
			    "--once waits for SUBNET UP, which --observe never brings about");
	return port_choice_parse(&options->port, cli_text(&call, "device"), cli_text(&call, "port"),
				 cli_text(&call, "guid"), error);
}
