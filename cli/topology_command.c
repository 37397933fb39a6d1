#include "cli/commands.h"
#include "cli/live.h"
#include "fabric/topology/topology.h"
#include "report/topology.h"

static void print_topology(UNUSED const struct cli_call *call, const json_t *result)
{
	fputs(json_get_text(result, "text"), stdout);
}

static int run_topology(struct cli_call *call)
{
	const char *name = json_get_text(call->arguments, "format"), *file = cli_text(call, "from");
	bool live = json_get_flag(call->arguments, "live");
	struct error error;

	if (call->json && !*name) {
		name = "json";
		json_object_set_new(call->arguments, "format", json_string(name));
	}
	call->json |= !strcmp(name, "json");

	const struct topology_format *format = topology_format_find(name, &error);
	if (!format)
		return cli_fail(call, CLI_USAGE, "%s", error.text);
	if (live && file)
		return cli_fail(call, CLI_USAGE, "give either --live or --from");
	if (!live && (cli_text(call, "device") || cli_text(call, "port") || cli_text(call, "guid")))
		return cli_fail(call, CLI_USAGE, "-C, -P and -g go with --live");
	if (!live && !file)
		return cli_forward(call);

	struct fabric *fabric =
		live ? live_read_fabric(call, &error) : topology_read_file(file, &error);
	if (!fabric)
		return cli_fail(call, live ? CLI_USAGE : CLI_BAD, "%s", error.text);
	cli_print(call, topology_report(fabric, format));
	fabric_destroy(fabric);
	return CLI_OK;
}

const struct cli_command topology_commands[] = {
	{ .name = "topology",
	  .summary = "dump the fabric's nodes and cables",
	  .options = CLI_OPTIONS({ "format", "FORMAT", "ibnetdiscover (the default) or json" },
				 { "live", .help = "discover the fabric here, without a daemon" },
				 { "from", "FILE", "read a topology file; - is standard input" },
				 CLI_PORT_OPTIONS),
	  .run = run_topology,
	  .print = print_topology },
	{ 0 },
};
