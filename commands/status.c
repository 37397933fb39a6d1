/* The first things that an operator asks: how is the fabric, and which ports has this host? */
#include "commands/commands.h"
#include "mad/umad/ports.h"
#include "manager/core/manager.h"
#include "report/table.h"

#include <string.h>

static void print_problems(const json_t *problems)
{
	struct table table = { .columns = 2 };

	FOR_EACH_JSON (problem, problems) {
		const char *severity = json_get_text(problem, "severity");

		table_toned_cell(&table, severity_tone(severity), "%s:", severity);
		table_cell(&table, "%s", json_get_text(problem, "text"));
	}
	if (!table.cells.count)
		table_toned_cell(&table, TONE_GOOD, "No problems.");
	table_print(&table, stdout);
}

/* Features add members of their own, so whatever is there is shown. */
static void print_status(UNUSED const struct cli_call *call, const json_t *status)
{
	print_problems(json_object_get(status, "problems"));
	putchar('\n');
	print_json_members(stdout, status, "problems");
}

static void serve_status(void *manager, struct command_call *call)
{
	command_reply(call, manager_status(manager));
}

static int run_status(struct cli_call *call)
{
	int status;
	json_t *result = cli_ask(call, "status", &status);

	if (!result)
		return status;

	const json_t *worst = json_array_get(json_object_get(result, "problems"), 0);
	status = strcmp(json_get_text(worst, "severity"), "error") ? CLI_OK : CLI_BAD;
	cli_print(call, result);
	return status;
}

static json_t *port_json(const struct local_port *port)
{
	bool multi_plane = strcmp(port->name.device, port->smi.device) != 0;

	return json_pack("{so si ss so ss si so sb ss* so*}", "device",
			 json_text(port->name.device), "port", port->name.number, "type",
			 local_port_kind_name(port), "guid", json_guid(port->guid), "state",
			 local_port_state_name(port), "lid", port->lid, "rate",
			 json_text(port->rate), "usable", !port->unusable, "reason", port->unusable,
			 "smi_device", multi_plane ? json_text(port->smi.device) : NULL);
}

static void print_ports(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *ports = json_object_get(result, "ports");

	if (!json_array_size(ports))
		return;
	print_json_table(stdout, ports, "device", "port", "type", "guid", "state", "lid", "rate",
			 "usable");
	FOR_EACH_JSON (port, ports)
		if (!json_get_flag(port, "usable"))
			print_line(stdout, TONE_PLAIN, "%s port %d is skipped: %s",
				   json_get_text(port, "device"),
				   (int)json_get_integer(port, "port"),
				   json_get_text(port, "reason"));
}

static int run_ports(struct cli_call *call)
{
	local_port_vec ports = local_ports_list();
	json_t *list = json_array();
	struct error error;

	VEC_FOREACH (port, &ports)
		json_array_append_new(list, port_json(port));
	cli_print(call, json_pack("{so}", "ports", list));
	if (!local_ports_choose(&ports, &(struct port_choice){ 0 }, 0, &error))
		cli_warn("%s",
			 ports.count ? "none of these ports can carry a manager" : error.text);
	VEC_FREE(&ports);
	return CLI_OK;
}

const struct command fabric_commands[] = {
	{ .name = "status",
	  .summary = "show the fabric's health at a glance",
	  .details =
		  "Problems come first, the worst on top. For monitoring, the exit status is 1 if\n"
		  "one of them is an error, and 2 if the daemon cannot be reached.",
	  .route = "/api/status",
	  .serve = serve_status,
	  .run = IN_IBFM(run_status),
	  .timeout = 10,
	  .print = print_status },
	{ .name = "ports",
	  .summary = "list this host's RDMA ports, and which can carry a manager",
	  .run = IN_IBFM(run_ports),
	  .print = print_ports },
	{ 0 },
};
