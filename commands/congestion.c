/* Congestion control: its state on the nodes, its tables and logs, and its model. */
#include "manager/traffic/congestion.h"
#include "commands/commands.h"
#include "commands/congestion_simulate.h"
#include "commands/offline.h"
#include "congestion/report.h"
#include "report/describe.h"

static int number(const json_t *object, const char *key)
{
	return (int)json_get_integer(object, key);
}

static void state_cell(struct table *table, const json_t *node)
{
	const char *problem = json_get_text(node, "problem");
	char state[16];

	snprintf(state, sizeof(state), "%s", json_get_text(node, "state"));
	for (char *at = state; (at = strchr(at, '_'));)
		*at = ' ';
	table_toned_cell(table,
			 *problem		     ? TONE_BAD
			 : !strcmp(state, "in step") ? TONE_GOOD
						     : TONE_PLAIN,
			 "%s%s%s", state, *problem ? ": " : "", problem);
}

static void print_status(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *counts = json_object_get(result, "counts");
	const char *mode = json_get_text(result, "mode");
	struct table table = { 0 };

	table_headings(&table, "NODE", ">PORT", ">LID", "SUPPORT", ">TABLE", ">MENDED", "STATE");
	FOR_EACH_JSON (node, json_object_get(result, "nodes")) {
		table_cell(&table, "%s", json_get_text(node, "node"));
		table_json_cell(&table, json_object_get(node, "port"));
		table_json_cell(&table, json_object_get(node, "lid"));
		table_cell(&table, "%s", json_get_text(node, "support"));
		table_json_cell(&table, number(node, "table_entries")
						? json_object_get(node, "table_entries")
						: NULL);
		table_json_cell(&table, json_object_get(node, "mended"));
		state_cell(&table, node);
	}
	table_print(&table, stdout);
	printf("\nCongestion control is %s: %d in step, %d not, %d without support, %d left "
	       "alone.\n",
	       strcmp(mode, "untouched") ? mode : "not configured", number(counts, "in_step"),
	       number(counts, "pending") + number(counts, "out_of_step") + number(counts, "failed"),
	       number(counts, "skipped"), number(counts, "unmanaged"));
}

static int run_status(struct cli_call *call)
{
	int status = CLI_OK;
	json_t *result = cli_ask(call, "congestion", &status);

	if (!result)
		return status;

	const json_t *counts = json_object_get(result, "counts");
	bool sound = !number(counts, "failed") && !number(counts, "out_of_step");

	cli_print(call, result);
	return sound ? CLI_OK : CLI_BAD;
}

static json_t *table_offline(const struct cli_call *call, const struct subnet *subnet,
			     const struct policy *policy, struct error *error)
{
	struct cc_plan plan = cc_plan_of(&policy->congestion, subnet->fabric);
	const struct port *port =
		cc_choose_sender(&plan, json_get_text(call->arguments, "host"), error);

	return port ? cc_table_report(&plan, port, CC_USUAL_TABLE_BLOCKS, error) : NULL;
}

static int run_table(struct cli_call *call)
{
	return offline_or_forward(call, table_offline);
}

/* One line for each run of SLs with equal settings. */
static void print_levels(const json_t *levels)
{
	static const char *const members[] = { "timer_ticks", "increase", "minimum_index" };

	for (size_t first = 0, last; first < json_array_size(levels); first = last + 1) {
		const json_t *level = json_array_get(levels, first), *next;
		bool same = true;

		for (last = first; same && (next = json_array_get(levels, last + 1));
		     last += same) {
			same = number(next, "sl") - number(level, "sl") == (int)(last + 1 - first);
			for (size_t i = 0; i < ARRAY_LENGTH(members); i++)
				same &= number(next, members[i]) == number(level, members[i]);
		}
		printf("SL %d", number(level, "sl"));
		if (last > first)
			printf("-%d", number(json_array_get(levels, last), "sl"));
		printf(": timer %g us, increase %d, minimum index %d\n",
		       json_get_number(level, "timer_us"), number(level, "increase"),
		       number(level, "minimum_index"));
	}
}

static void print_table(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *marking = json_object_get(result, "switch");
	double link = json_get_number(result, "link_gbps");
	bool in_force =
		!strcmp(json_get_text(result, "mode"), "on") && json_get_flag(result, "takes_part");
	struct table table = { 0 };
	json_t *entry;
	size_t i;

	print_line(stdout, TONE_PLAIN, "%s, %g Gb/s%s", json_get_text(result, "host"), link,
		   in_force ? "" : ", as it would be if it were switched on");
	print_levels(json_object_get(result, "service_levels"));
	if (json_is_object(marking))
		printf("Switches: threshold %d, marking rate %d\n", number(marking, "threshold"),
		       number(marking, "marking_rate"));
	putchar('\n');
	table_headings(&table, ">INDEX", ">ENTRY", ">DELAY", ">RATE", ">OF LINK");
	json_array_foreach (json_object_get(result, "table"), i, entry) {
		table_cell(&table, "%zu", i);
		table_cell(&table, "%d:%d", number(entry, "shift"), number(entry, "multiplier"));
		table_cell(&table, "%.3f", json_get_number(entry, "delay"));
		table_cell(&table, "%.2f Gb/s", json_get_number(entry, "rate_gbps"));
		table_cell(&table, "%.2f%%", 100 * json_get_number(entry, "rate_gbps") / link);
	}
	table_print(&table, stdout);
}

static void print_flows(const json_t *flows)
{
	struct table table = { .indent = 2 };

	if (!json_array_size(flows))
		return;
	table_headings(&table, "FROM", "TO", ">SL", ">EVENTS");
	FOR_EACH_JSON (flow, flows) {
		table_cell(&table, "%s", json_get_text(flow, "source"));
		table_cell(&table, "%s", json_get_text(flow, "destination"));
		table_json_cell(&table, json_object_get(flow, "sl"));
		table_json_cell(&table, json_object_get(flow, "events"));
	}
	table_print(&table, stdout);
}

static void print_log(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *hot_ports = json_object_get(result, "hot_ports");
	const json_t *slowed = json_object_get(result, "slowed_flows");

	printf("%d logs name %zu hot port%s.\n", number(result, "logs_read"),
	       json_array_size(hot_ports), json_array_size(hot_ports) == 1 ? "" : "s");
	FOR_EACH_JSON (hot, hot_ports) {
		const char *peer = json_get_text(hot, "leads_to");

		putchar('\n');
		print_line(stdout, TONE_WARNING, "%s port %s, towards %s",
			   json_get_text(hot, "node"), port_text(hot).text,
			   *peer ? peer : "nothing");
		print_flows(json_object_get(hot, "flows"));
	}
	if (json_array_size(slowed))
		puts("\nFlows that their senders slowed down:");
	print_flows(slowed);
}

const struct command congestion_commands[] = {
	{ .name = "congestion",
	  .summary = "show each node's congestion control, and whether it is in step",
	  .details =
		  "Exits with 1 if a node that has congestion control does not hold its settings.",
	  .arguments =
		  ARGUMENTS({ "recheck", .help = "read every node again, and mend it, first" }),
	  .needs = NEEDS_FABRIC,
	  .feature = &congestion_feature,
	  .serve = serve_congestion,
	  .run = IN_IBFM(run_status),
	  .print = print_status },
	{ .name = "congestion table",
	  .summary = "print a sender's table: index, delay and resulting rate",
	  .details = "A delay is the wait after each packet, in units of its time on the wire.",
	  .arguments = ARGUMENTS({ "host", .type = ARGUMENT_NODE, .operand = OPTIONAL },
				 OFFLINE_OPTIONS),
	  .needs = NEEDS_FABRIC,
	  .feature = &congestion_feature,
	  .serve = serve_congestion_table,
	  .run = IN_IBFM(run_table),
	  .print = print_table },
	{ .name = "congestion log",
	  .summary = "name the hot ports, and the flows that cause them",
	  .details = "Reads every node's congestion log, which holds only its last few events.",
	  .needs = NEEDS_FABRIC,
	  .feature = &congestion_feature,
	  .serve = serve_congestion_log,
	  .print = print_log },
	{ .name = "congestion simulate",
	  .summary = "compare congestion control off and on, in a packet-level model",
	  .details =
		  "Needs no daemon. It uses the routes, tables and settings that the daemon would "
		  "write. Its figures are those of a model, not of hardware.",
	  .arguments = ARGUMENTS(
		  { "topology", .operand = REQUIRED },
		  { "config", "FILE", "take routing, classes and settings from this file" },
		  { "pattern", "NAME",
		    "incast (the default), parking-lot, moving, permutation or all-to-all" },
		  { "senders", "N", "how many hosts send (default: 16, or all in a permutation)",
		    ARGUMENT_INTEGER },
		  { "duration", "MS",
		    "milliseconds to simulate (default: enough to settle, mostly 20)",
		    ARGUMENT_REAL },
		  { "seed", "N", "chooses the hosts (default: 1)", ARGUMENT_INTEGER },
		  { "plot", "FILE", "draw the rates over time, as SVG" },
		  { "class", "NAME", "the traffic class of all flows" },
		  { "victim_load", "PERCENT", "of its link that each victim offers (default: 50)",
		    ARGUMENT_REAL },
		  { "rate", "RATE", "give every link this rate, such as 4xNDR" },
		  { "routing", "ENGINE", "route with this engine" },
		  { "buffer", "KIB", "for each VL at each input (default: 64)", ARGUMENT_INTEGER },
		  { "table_entries", "N", "that each adapter holds (default: 128)",
		    ARGUMENT_INTEGER }),
	  .run = IN_IBFM(run_simulate),
	  .print = IN_IBFM(print_simulation) },
	{ 0 },
};
