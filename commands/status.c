/* The first things that an operator asks: how is the fabric, and which ports has this host? */
#include "commands/commands.h"
#include "mad/umad/ports.h"
#include "manager/health/inventory.h"
#include "manager/health/problems.h"
#include "report/table.h"

#include <ctype.h>
#include <string.h>

static void print_verdict(const json_t *status)
{
	const char *verdict = json_get_text(status, "verdict");

	if (*verdict)
		print_line(stdout,
			   !strcmp(verdict, "healthy")	 ? TONE_GOOD
			   : !strcmp(verdict, "failing") ? TONE_BAD
							 : TONE_WARNING,
			   "%c%s: %s.", toupper(*verdict), verdict + 1,
			   json_get_text(status, "verdict_reason"));
}

static void print_problems(const json_t *problems, bool with_times)
{
	struct table table = { .columns = 2 };

	if (with_times && json_array_size(problems))
		table_headings(&table, "SEVERITY", "FIRST", "LAST", "PROBLEM [ID]");
	FOR_EACH_JSON (problem, problems) {
		const json_t *given = json_object_get(problem, "acknowledged");
		const char *severity = json_get_text(problem, "severity"),
			   *id = json_get_text(problem, "id");
		struct error remark = { "" };

		table_toned_cell(&table, given ? TONE_PLAIN : severity_tone(severity), "%s%s",
				 given ? "acknowledged" : severity, with_times ? "" : ":");
		if (with_times) {
			table_cell(&table, "%.19sZ", json_get_text(problem, "first"));
			table_cell(&table, "%.19sZ", json_get_text(problem, "last"));
		}
		if (given)
			error_set(&remark, " (%s, until %.16sZ: %s)", json_get_text(given, "user"),
				  json_get_text(given, "until"), json_get_text(given, "reason"));
		table_cell(&table, *id ? "%s%s [%s]" : "%s%s%s", json_get_text(problem, "text"),
			   remark.text, id);
	}
	table_print(&table, stdout);
}

/* Features add members of their own, so whatever is there is shown. */
static void print_status(UNUSED const struct cli_call *call, const json_t *status)
{
	print_verdict(status);
	print_problems(json_object_get(status, "problems"), false);
	putchar('\n');

	json_auto_t *shown =
		json_pack("{sO sO sO*}", "role", json_object_get(status, "role"), "state",
			  json_object_get(status, "state"), "fabric",
			  json_object_get(json_object_get(status, "population"), "text"));
	json_object_update(shown, (json_t *)status);
	json_object_set(shown, "subnet_up_count", json_object_get(status, "times_up"));
	print_json_members(stdout, shown, "problems", "verdict", "verdict_reason", "verdict_time",
			   "unknown", "problem_counts", "population", "hosts", "switches",
			   "times_up");
}

static void print_all_problems(UNUSED const struct cli_call *call, const json_t *result)
{
	print_verdict(result);
	print_problems(json_object_get(result, "problems"), true);
	if (!json_array_size(json_object_get(result, "closed")))
		return;
	print_line(stdout, TONE_HEADING, "Closed within the last hour");
	print_problems(json_object_get(result, "closed"), true);
}

static void serve_status(void *manager, struct command_call *call)
{
	command_reply(call, manager_status(manager));
}

/* The verdict is failing just when the first problem is an error that is not acknowledged. */
static int run_status(struct cli_call *call)
{
	int status;
	json_t *result = cli_ask(call, call->command->name, &status);

	if (!result)
		return status;

	const json_t *worst = json_array_get(json_object_get(result, "problems"), 0);
	if (!strcmp(json_get_text(worst, "severity"), "error") &&
	    !json_object_get(worst, "acknowledged"))
		status = CLI_BAD;
	cli_print(call, result);
	return status;
}

static void print_acknowledged(UNUSED const struct cli_call *call, const json_t *result)
{
	FOR_EACH_JSON (problem, json_object_get(result, "problems"))
		if (json_object_get(result, "until"))
			print_line(stdout, TONE_PLAIN, "acknowledged until %.16sZ: %s",
				   json_get_text(result, "until"), json_get_text(problem, "text"));
		else
			print_line(stdout, TONE_PLAIN, "%s counts again",
				   json_get_text(problem, "id"));
}

static void print_retired(UNUSED const struct cli_call *call, const json_t *result)
{
	if (!json_array_size(json_object_get(result, "retired")))
		print_line(stdout, TONE_PLAIN, "Nothing is missing.");
	FOR_EACH_JSON (place, json_object_get(result, "retired"))
		print_line(stdout, TONE_PLAIN, "retired: %s%s",
			   json_get_integer(place, "port") ? "the cable in " : "",
			   json_get_text(place, "place"));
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
		  "The verdict comes first: healthy, degraded, failing or unknown. Then come the\n"
		  "problems, the worst on top, each with its ID. For monitoring, the exit status "
		  "is 1\n"
		  "if the verdict is failing, and 2 if the daemon cannot be reached.",
	  .route = "/api/status",
	  .serve = serve_status,
	  .run = IN_IBFM(run_status),
	  .timeout = 10,
	  .print = print_status },
	{ .name = "problems",
	  .summary = "list every open problem, with its first and last time",
	  .details = "The exit status is that of `ibfm status`.",
	  .arguments =
		  ARGUMENTS({ "closed", .help = "also those that ended within the last hour" }),
	  .route = "/api/problems",
	  .serve = serve_problems,
	  .run = IN_IBFM(run_status),
	  .timeout = 10,
	  .print = print_all_problems },
	{ .name = "ack",
	  .summary = "acknowledge problems, so that the verdict leaves them out for a time",
	  .details =
		  "IDS are as `ibfm status` shows them. A problem stays listed, and counts again "
		  "when\n"
		  "the time is up, when it becomes more severe, or when it spreads to more nodes.",
	  .arguments = ARGUMENTS({ "ids", .operand = REQUIRED, .repeats = true },
				 { "reason", "TEXT", "why; it must be given" },
				 { "for", "SPAN", "such as 4h or 7d; a day by default" }),
	  .change = &acknowledge_change,
	  .while_frozen = true,
	  .timeout = 10,
	  .print = print_acknowledged },
	{ .name = "unack",
	  .summary = "let acknowledged problems count again",
	  .arguments = ARGUMENTS({ "ids", .operand = REQUIRED, .repeats = true }),
	  .change = &unacknowledge_change,
	  .while_frozen = true,
	  .timeout = 10,
	  .print = print_acknowledged },
	{ .name = "retire",
	  .summary = "take hardware that is gone for good out of the inventory",
	  .details = "Each of PLACES is a node, a hostlist, or NODE:PORT for a cable. Of a host, "
		     "only\n"
		     "the adapters that are missing are retired. A switch takes with it the hosts "
		     "that\n"
		     "were cabled to nothing else.",
	  .arguments = ARGUMENTS(
		  { "places", .type = ARGUMENT_NODE, .operand = OPTIONAL, .repeats = true },
		  { "missing", .help = "everything that is missing now" },
		  { "reason", "TEXT", "why, for the record" }),
	  .needs = NEEDS_FABRIC,
	  .change = &retire_change,
	  .waits = true,
	  .while_frozen = true,
	  .timeout = 30,
	  .print = print_retired },
	{ .name = "ports",
	  .summary = "list this host's RDMA ports, and which can carry a manager",
	  .run = IN_IBFM(run_ports),
	  .print = print_ports },
	{ 0 },
};
