/* The commands that answer "which cable is it?" */
#include "manager/health/reports.h"
#include "commands/commands.h"
#include "commands/unfit.h"
#include "perf/counters.h"
#include "report/describe.h"
#include "report/table.h"

#include <string.h>

static enum tone tone_of(const json_t *object)
{
	const char *severity = json_get_text(object, "severity");

	return !strcmp(severity, "info") ? TONE_PLAIN : severity_tone(severity);
}

static void end_cells(struct table *table, const json_t *end)
{
	table_cell(table, "%s", reference_title(end).text);
	table_cell(table, "%s", port_text(end).text);
}

static void share_cell(struct table *table, const json_t *share)
{
	if (share)
		table_cell(table, "%.0f%%", 100 * json_number_value(share));
	else
		table_cell(table, "-");
}

static void trouble_cell(struct table *table, const json_t *link)
{
	struct error text = { "" };
	const json_t *trouble;
	size_t index;

	json_array_foreach (json_object_get(link, "troubles"), index, trouble) {
		const char *kind = json_string_value(trouble) + strlen("link-");

		error_set(&text, "%s%s%s", text.text, index ? ", " : "", kind);
		if (!strcmp(kind, "degraded"))
			error_set(&text, "%s from %s", text.text,
				  json_get_text(link, "possible_rate"));
	}
	if (json_get_flag(link, "avoided"))
		error_set(&text, "%s%savoided", text.text, *text.text ? ", " : "");
	table_toned_cell(table, tone_of(link), "%s", *text.text ? text.text : "ok");
}

static bool is_saturated(const json_t *port, enum counter counter)
{
	FOR_EACH_JSON (key, json_object_get(port, "saturated"))
		if (!strcmp(json_string_value(key), counter_key(counter)))
			return true;
	return false;
}

/* With perfquery's names. A + marks a counter that is stuck at its maximum. */
static void errors_cell(struct table *table, const json_t *port, enum tone tone)
{
	struct error text = { "" };

	FOR_EACH_COUNTER (i, ERROR_COUNTERS) {
		json_int_t total =
			json_get_integer(json_object_get(port, "errors"), counter_key(i));

		if (total)
			error_set(&text, "%s%s%s %lld%s", text.text, *text.text ? ", " : "",
				  counter_name(i), total, is_saturated(port, i) ? "+" : "");
	}
	table_toned_cell(table, tone, "%s", *text.text ? text.text : "-");
}

static void print_error_ends(const json_t *links, bool both_ends)
{
	struct table table = { 0 };

	table_headings(&table, "NODE", ">PORT", "PEER", ">PORT", "RATE", "STATE", ">LAST HOUR",
		       "TOTALS");
	FOR_EACH_JSON (link, links) {
		const json_t *ends[] = { json_object_get(link, "a"), json_object_get(link, "b") };

		for (int side = 0; side <= both_ends; side++) {
			/* A link that is listed for being degraded may have no errors at all. */
			if (!json_object_get(ends[side], "errors") &&
			    (side || json_object_get(ends[1], "errors")))
				continue;
			end_cells(&table, ends[side]);
			end_cells(&table, ends[!side]);
			table_json_cell(&table, json_object_get(link, "rate"));
			trouble_cell(&table, link);
			table_json_cell(&table, json_object_get(link, "errors_last_hour"));
			errors_cell(&table, ends[side], tone_of(link));
		}
	}
	table_print(&table, stdout);
}

static void print_link_table(const json_t *links)
{
	struct table table = { 0 };

	table_headings(&table, "NODE", ">PORT", "PEER", ">PORT", "RATE", ">OUT", ">IN", ">WAIT",
		       "STATE");
	FOR_EACH_JSON (link, links) {
		end_cells(&table, json_object_get(link, "a"));
		end_cells(&table, json_object_get(link, "b"));
		table_json_cell(&table, json_object_get(link, "rate"));
		share_cell(&table, json_object_get(json_object_get(link, "a"), "load"));
		share_cell(&table, json_object_get(json_object_get(link, "b"), "load"));
		share_cell(&table, json_object_get(json_object_get(link, "a"), "wait"));
		trouble_cell(&table, link);
	}
	table_print(&table, stdout);
}

static void print_links(const struct cli_call *call, const json_t *result)
{
	const json_t *links = json_object_get(result, "links");
	bool is_top = !strcmp(call->command->name, "top");

	if (!json_array_size(links))
		print_line(stdout, TONE_PLAIN,
			   is_top ? "No port has any to show." : "No such links.");
	else if (json_get_flag(call->arguments, "errors") ||
		 !strcasecmp(json_get_text(call->arguments, "by"), "errors"))
		print_error_ends(links, !is_top);
	else
		print_link_table(links);
}

static void print_nodes(const struct cli_call *call, const json_t *result)
{
	struct table table = { 0 };

	if (json_object_get(result, "unfit")) {
		print_unfit(call, result);
		return;
	}
	table_headings(&table, "NAME", "TYPE", "GUID", ">LID", ">LINKS", "HEALTH", "MODEL",
		       "FIRMWARE", "PSID", "DESCRIPTION");
	FOR_EACH_JSON (node, json_object_get(result, "nodes")) {
		table_json_cell(&table, json_object_get(node, "name"));
		table_json_cell(&table, json_object_get(node, "type"));
		table_json_cell(&table, json_object_get(node, "guid"));
		table_json_cell(&table, json_object_get(node, "lid"));
		table_cell(&table, "%d/%d", (int)json_get_integer(node, "links"),
			   (int)json_get_integer(node, "port_count"));
		table_toned_cell(&table, tone_of(node), "%s",
				 tone_of(node) ? json_get_text(node, "severity") : "ok");
		table_json_cell(&table, json_object_get(node, "model"));
		table_json_cell(&table, json_object_get(node, "firmware"));
		table_json_cell(&table, json_object_get(node, "psid"));
		table_json_cell(&table, json_object_get(node, "description"));
	}
	table_print(&table, stdout);
	FOR_EACH_JSON (board, json_object_get(result, "mixed_firmware"))
		cli_warn("%s", json_get_text(board, "text"));
}

static void print_ports(const json_t *ports)
{
	struct table table = { .indent = 2 };

	table_headings(&table, ">PORT", "LINK", "RATE", "PEER", ">PORT", ">OUT", ">IN", ">WAIT",
		       "STATE", "ERRORS");
	FOR_EACH_JSON (port, ports) {
		const json_t *peer = json_object_get(port, "peer");

		table_cell(&table, "%s", port_text(port).text);
		table_json_cell(&table, json_object_get(port, "state"));
		table_json_cell(&table, json_object_get(port, "rate"));
		table_cell(&table, "%s", peer ? reference_title(peer).text : "-");
		table_cell(&table, "%s", peer ? port_text(peer).text : "-");
		share_cell(&table, json_object_get(port, "load"));
		share_cell(&table, json_object_get(peer, "load"));
		share_cell(&table, json_object_get(port, "wait"));
		if (peer)
			trouble_cell(&table, port);
		else
			table_cell(&table, "-");
		errors_cell(&table, port, TONE_PLAIN);
	}
	table_print(&table, stdout);
}

static void print_hardware(const json_t *node)
{
	static const char *const parts[][2] = { { "model", "" },
						{ "firmware", "firmware " },
						{ "psid", "PSID " },
						{ "adaptive_routing", "adaptive routing " } };
	struct error text = { "" };

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		if (*json_get_text(node, parts[i][0]))
			error_set(&text, "%s%s%s%s", text.text, *text.text ? ", " : "", parts[i][1],
				  json_get_text(node, parts[i][0]));
	if (*text.text)
		print_line(stdout, TONE_PLAIN, "  %s", text.text);
}

static void print_virtual_ports(const json_t *ports)
{
	FOR_EACH_JSON (port, ports) {
		const json_t *list = json_object_get(port, "virtual_ports");

		if (!list)
			continue;
		print_line(stdout, TONE_PLAIN,
			   "Virtual ports of port %d:", (int)json_get_integer(port, "port"));
		print_json_table(stdout, list, "vport", "guid", "state", "lid", "pkeys", "name",
				 "description");
	}
}

static void print_node(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *node;
	size_t index;

	json_array_foreach (json_object_get(result, "nodes"), index, node) {
		if (index)
			putchar('\n');
		print_line(stdout, TONE_HEADING, "%s: %s %s, LID %d, device 0x%x",
			   json_get_text(node, "description"), json_get_text(node, "type"),
			   json_get_text(node, "guid"), (int)json_get_integer(node, "lid"),
			   (unsigned)json_get_integer(node, "device_id"));
		print_hardware(node);
		print_ports(json_object_get(node, "ports"));
		print_virtual_ports(json_object_get(node, "ports"));
		if (json_get_flag(node, "counters_unanswered"))
			print_line(stdout, TONE_WARNING,
				   "  It did not tell its counters when last asked.");
	}
}

static void print_found(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *nodes = json_object_get(result, "nodes");

	if (json_array_size(nodes))
		print_json_table(stdout, nodes, "name", "type", "guid", "lid", "exact", "missing",
				 "description");
	else
		print_line(stdout, TONE_PLAIN, "No node matches.");
}

static void print_trace(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *source = json_object_get(result, "source"),
		     *destination = json_object_get(result, "destination"), *hop;
	struct table table = { 0 };
	size_t index;

	print_line(stdout, TONE_PLAIN,
		   "From %s (LID %d) to %s (LID %d), on SL %d:", reference_title(source).text,
		   (int)json_get_integer(source, "lid"), reference_title(destination).text,
		   (int)json_get_integer(destination, "lid"), (int)json_get_integer(result, "sl"));
	for (size_t i = 0; i < 2; i++)
		if (json_object_get(i ? destination : source, "vport"))
			print_line(stdout, TONE_PLAIN, "The %s is its vport %d, %s.",
				   i ? "destination" : "source",
				   (int)json_get_integer(i ? destination : source, "vport"),
				   json_get_text(i ? destination : source, "vport_guid"));
	table_headings(&table, ">HOP", "FROM", ">PORT", "TO", ">PORT", "RATE", ">VL", ">LOAD",
		       ">WAIT", "STATE");
	json_array_foreach (json_object_get(result, "hops"), index, hop) {
		table_cell(&table, "%zu", index + 1);
		end_cells(&table, json_object_get(hop, "from"));
		end_cells(&table, json_object_get(hop, "to"));
		table_json_cell(&table, json_object_get(hop, "rate"));
		table_json_cell(&table, json_object_get(hop, "vl"));
		share_cell(&table, json_object_get(json_object_get(hop, "from"), "load"));
		share_cell(&table, json_object_get(json_object_get(hop, "from"), "wait"));
		trouble_cell(&table, hop);
	}
	table_print(&table, stdout);
}

/* Widths are fixed, since a follower cannot know what is to come. */
static void print_event(UNUSED const struct cli_call *call, const json_t *event)
{
	const char *user = json_get_text(event, "user"), *text = json_get_text(event, "text");
	bool name_user = *user && !strstr(text, user);

	print_line(stdout, tone_of(event), "%s  %-7s  %-15s  %s%s%s%s",
		   json_get_text(event, "time"), json_get_text(event, "severity"),
		   json_get_text(event, "kind"), text, name_user ? " (by " : "",
		   name_user ? user : "", name_user ? ")" : "");
}

static void print_events(const struct cli_call *call, const json_t *result)
{
	FOR_EACH_JSON (event, json_object_get(result, "events"))
		print_event(call, event);
}

const struct command operator_commands[] = {
	{ .name = "links",
	  .summary = "list the cables, with their load and health",
	  .details = "OUT and IN are shares of the link's rate, and WAIT is the share of the time "
		     "that\n"
		     "NODE could not send. With --errors, the worst come first, and a + marks a "
		     "counter\n"
		     "that is stuck at its maximum.",
	  .arguments = ARGUMENTS({ "errors", .help = "those with any error counter above zero" },
				 { "degraded", .help = "those slower than both ends support" }),
	  .route = "/api/links",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_links,
	  .print = print_links },
	{ .name = "top",
	  .summary = "show the busiest or the worst ports",
	  .arguments =
		  ARGUMENTS({ "by", "MEASURE", "load (the default), wait or errors",
			      .choices = CHOICES("load", "wait", "errors") },
			    { "count", "N", "how many; 20 by default", ARGUMENT_INTEGER, 'n' }),
	  .route = "/api/top",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_top,
	  .print = print_links },
	{ .name = "nodes",
	  .summary = "list the nodes, or those whose names match",
	  .details = "Each has its model, firmware version and PSID, as far as it tells them. A "
		     "warning\n"
		     "names boards of one model and PSID that run different versions.\n\n"
		     "With --unfit, PATTERN may be a hostlist. The exit status is then 1 if a host "
		     "is\n"
		     "unfit, and 2 if that cannot be told.",
	  .arguments = ARGUMENTS(
		  { "pattern", .type = ARGUMENT_NODE, .operand = OPTIONAL },
		  { "unfit", .help = "the hosts that should take no job, each with its reasons" },
		  { "hostlist", .help = "only their names, for scontrol", .local = true },
		  { "ignore", "KINDS", "reasons that do not count, with commas between" }),
	  .route = "/api/nodes",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_nodes_or_unfit,
	  .run = IN_IBFM(run_nodes),
	  .print = print_nodes },
	{ .name = "node",
	  .summary = "show a node's ports, their peers and their counters",
	  .details =
		  "NAME is a name, a description or a GUID. A host's name shows all its adapters.\n"
		  "The JSON has every counter, and the last twelve rates. For a node that is "
		  "missing, it\n"
		  "says since when and where it was, and exits with 1.",
	  .arguments =
		  ARGUMENTS({ "name", .type = ARGUMENT_NODE, .operand = REQUIRED },
			    { "live", .help = "read its counters now", .not_over_http = true }),
	  .route = "/api/node",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_node,
	  .print = print_node },
	{ .name = "find",
	  .summary = "find nodes by a name, a GUID, a LID or part of a description",
	  .details = "First come the nodes that TEXT stands for in other commands, then those that "
		     "have it\n"
		     "in their description or GUID. Missing nodes are found too.",
	  .arguments = ARGUMENTS({ "text", .type = ARGUMENT_NODE, .operand = REQUIRED },
				 { "limit", "N", "only the first N", ARGUMENT_INTEGER, 'n' }),
	  .route = "/api/find",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_find,
	  .print = print_found },
	{ .name = "trace",
	  .summary = "show the path between two nodes, or where it stops and why",
	  .details =
		  "Each is a NODE, NODE:PORT or a LID. The switches on the way are asked, so this "
		  "is\n"
		  "the path that packets really take. The exit status is 1 if they do not arrive.",
	  .arguments = ARGUMENTS({ "source", .type = ARGUMENT_NODE, .operand = REQUIRED },
				 { "destination", .type = ARGUMENT_NODE, .operand = REQUIRED },
				 { "sl", "SL", "the service level; 0 by default", ARGUMENT_INTEGER,
				   .most = SERVICE_LEVELS - 1 }),
	  .route = "/api/trace",
	  .needs = NEEDS_FABRIC,
	  .feature = &trace_feature,
	  .serve = serve_trace,
	  .print = print_trace },
	{ .name = "events",
	  .summary = "show what has happened, and who ran which command",
	  .details =
		  "TIME is an age such as 10min, 2h or 7d, or a time such as 14:30 or\n"
		  "\"2025-03-01 14:30\". The newest 100,000 faults are kept, and as many others.",
	  .arguments = ARGUMENTS(
		  { "follow", .help = "keep showing new ones", .letter = 'f',
		    .not_over_http = true },
		  { "host", "PATTERN", "those about nodes whose names match", ARGUMENT_NODE },
		  { "kind", "KIND", "those of one kind, such as link-down" },
		  { "since", "TIME", "those since then" }, { "until", "TIME", "those up to then" },
		  { "limit", "N", "the newest N; 1000 unless --since is given", ARGUMENT_INTEGER,
		    'n' }),
	  .route = "/api/events",
	  .feature = &events_feature,
	  .serve = serve_events,
	  .print = print_events,
	  .print_item = print_event },
	{ .name = "map", .route = "/page/map", .needs = NEEDS_FABRIC, .serve = serve_map },
	{ 0 },
};
