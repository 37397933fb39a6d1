/* Was it the fabric, and which cables should be changed? */
#include "commands/commands.h"
#include "manager/health/past.h"
#include "manager/health/reports.h"
#include "report/cables.h"
#include "report/describe.h"
#include "report/table.h"

static void print_end(const char *before, const json_t *end)
{
	struct name title = reference_title(end);
	const char *guid = json_get_text(end, "guid"), *location = json_get_text(end, "location");

	print_line(stdout, TONE_PLAIN, "    %s %s, port %s%s%s  %s", before, title.text,
		   port_text(end).text, *location ? ", in " : "", location,
		   strstr(title.text, guid) ? "" : guid);
}

static void print_cables(const struct cli_call *call, const json_t *result)
{
	const json_t *cables = json_object_get(result, "cables");

	if (json_get_flag(call->arguments, "csv")) {
		cables_write_csv(result, stdout);
		return;
	}
	if (!json_array_size(cables))
		print_line(stdout, TONE_GOOD, "No cable needs work.");
	FOR_EACH_JSON (cable, cables) {
		print_line(stdout, severity_tone(json_get_text(cable, "severity")), "%zu. %s",
			   at_cable + 1, json_get_text(cable, "severity"));
		print_end("from", json_object_get(cable, "a"));
		print_end("to  ", json_object_get(cable, "b"));
		FOR_EACH_JSON (evidence, json_object_get(cable, "evidence"))
			print_line(stdout, TONE_PLAIN, "    why  %s",
				   json_get_text(evidence, "text"));
		if (json_get_flag(cable, "safe_to_pull"))
			print_line(stdout, TONE_GOOD, "    Safe to pull.");
		else
			print_line(stdout, TONE_WARNING, "    Not safe to pull. First: %s",
				   json_get_text(cable, "first"));
	}
}

static void print_test(UNUSED const struct cli_call *call, const json_t *result)
{
	if (!json_get_flag(result, "clean"))
		return;
	print_line(stdout, TONE_GOOD, "The cable is clean: no error in %lld s, at %s.",
		   json_get_integer(result, "seconds"), json_get_text(result, "rate"));
	print_end("from", json_object_get(result, "a"));
	print_end("to  ", json_object_get(result, "b"));
	print_line(
		stdout, TONE_PLAIN, "%s",
		json_get_flag(result, "errors_forgotten")
			? "Its earlier errors are forgotten."
			: "It has not been unplugged within the hour, so any earlier errors still "
			  "count.");
	if (json_get_flag(result, "drained"))
		print_line(stdout, TONE_PLAIN, "It is still drained; `ibfm undrain` ends that.");
}

static void print_missing(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *cables = json_object_get(result, "cables");
	struct table table = { 0 };

	if (json_array_size(json_object_get(result, "nodes"))) {
		print_json_table(stdout, json_object_get(result, "nodes"), "name", "type", "guid",
				 "since", "description");
		putchar('\n');
	}
	if (json_array_size(cables))
		table_headings(&table, "CABLE FROM", ">PORT", "TO", ">PORT", "SINCE");
	else
		print_line(stdout, TONE_GOOD, "Nothing is missing.");
	FOR_EACH_JSON (cable, cables) {
		for (const char *const *end = CHOICES("a", "b"); *end; end++) {
			table_cell(&table, "%s",
				   reference_title(json_object_get(cable, *end)).text);
			table_cell(&table, "%s", port_text(json_object_get(cable, *end)).text);
		}
		table_json_cell(&table, json_object_get(cable, "since"));
	}
	table_print(&table, stdout);
}

static void print_findings(const json_t *result)
{
	struct table table = { 0 };

	if (!json_array_size(json_object_get(result, "findings")))
		return;
	table_headings(&table, "SEVERITY", "FIRST", "LAST", "WHAT");
	FOR_EACH_JSON (finding, json_object_get(result, "findings")) {
		const char *severity = json_get_text(finding, "severity");

		table_toned_cell(&table, severity_tone(severity), "%s", severity);
		table_cell(&table, "%.19sZ", json_get_text(finding, "first"));
		table_cell(&table, "%.19sZ", json_get_text(finding, "last"));
		table_cell(&table, "%s", json_get_text(finding, "text"));
	}
	table_print(&table, stdout);
	if (json_get_integer(result, "findings_left_out"))
		print_line(stdout, TONE_PLAIN, "and %lld more; see --limit",
			   json_get_integer(result, "findings_left_out"));
}

static void print_why(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *gaps = json_object_get(result, "no_data");

	print_line(stdout,
		   json_get_flag(result, "found") ? TONE_BAD
		   : json_array_size(gaps)	  ? TONE_WARNING
						  : TONE_GOOD,
		   "%s", json_get_text(result, "summary"));
	print_findings(result);
	print_line(stdout, TONE_PLAIN, "%s",
		   json_get_text(json_object_get(result, "checked"), "text"));
	FOR_EACH_JSON (gap, gaps)
		print_line(stdout, TONE_WARNING, "No data from %.19sZ to %.19sZ: %s",
			   json_get_text(gap, "since"), json_get_text(gap, "until"),
			   json_get_text(gap, "text"));
}

/* Only a finding gives 1, so that a script never blames the fabric for a question that failed. */
static int run_why(struct cli_call *call)
{
	int status;
	json_t *result = cli_ask(call, "why", &status);

	if (!result)
		return CLI_USAGE;
	status = json_get_flag(result, "found") ? CLI_BAD : CLI_OK;
	cli_print(call, result);
	return status;
}

static void print_history(UNUSED const struct cli_call *call, const json_t *result)
{
	if (json_array_size(json_object_get(result, "samples")))
		print_json_table(stdout, json_object_get(result, "samples"), "since", "until",
				 "load", "peer_load", "wait", "peak_wait");
	else
		print_line(stdout, TONE_PLAIN, "The history has no samples of that time.");
	if (json_array_size(json_object_get(result, "errors")))
		print_json_table(stdout, json_object_get(result, "errors"), "since", "until",
				 "counter", "amount");
}

#define SINCE                                                                              \
	{                                                                                  \
		"since", "TIME", "such as 2h, 14:30 or 2025-03-01T14:30:00; 1h by default" \
	}
#define UNTIL                                     \
	{                                         \
		"until", "TIME", "now by default" \
	}

const struct command on_call_commands[] = {
	{ .name = "why",
	  .summary = "show what happened on the paths between some hosts",
	  .details = "HOSTS is a hostlist, such as gpu[001-016],oss3. It looks at the paths that "
		     "they\n"
		     "used then, for errors, discards, lost and slow links, changes of route and\n"
		     "congestion. The exit status is 1 if it found something, 0 if not, and 2 if "
		     "it could\n"
		     "not look. It always says which periods it has no data for.",
	  .arguments = ARGUMENTS(
		  { "hosts", .type = ARGUMENT_NODE, .operand = OPTIONAL },
		  { "job", "ID", "the hosts and the times of a job that `ibfm jobs` was told of" },
		  SINCE, UNTIL,
		  { "limit", "N", "the worst N findings; 20 by default", ARGUMENT_INTEGER, 'n',
		    .least = 1, .most = 1000 },
		  { "paths", .help = "list the cables of those paths in the JSON" }),
	  .route = "/api/why",
	  .feature = &past_feature,
	  .serve = serve_why,
	  .run = IN_IBFM(run_why),
	  .print = print_why },
	{ .name = "history",
	  .summary = "show a port's traffic, waiting and errors over time",
	  .details = "PLACE is NODE:PORT. Loads and waits are shares, from 0 to 1.",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED }, SINCE, UNTIL),
	  .route = "/api/history",
	  .needs = NEEDS_FABRIC,
	  .feature = &past_feature,
	  .serve = serve_history,
	  .print = print_history },
	{ .name = "missing",
	  .summary = "list the nodes and cables of the inventory that are not there",
	  .route = "/api/missing",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_missing,
	  .print = print_missing },
	{ .name = "cables",
	  .summary = "list the cables to change, worst first, for the technician",
	  .details = "Each has both ends, the evidence, and whether it is safe to pull.",
	  .arguments = ARGUMENTS({ "csv", .help = "write it for a spreadsheet", .local = true }),
	  .route = "/api/cables",
	  .needs = NEEDS_FABRIC,
	  .serve = serve_cables,
	  .print = print_cables },
	{ .name = "cables test",
	  .summary = "watch the cable at NODE:PORT for a while, and say whether it is clean",
	  .details =
		  "It is clean if its link stays up at its full rate, and neither end counts an "
		  "error.\n"
		  "The exit status is 1 if not. If it is clean and was unplugged within the hour,\n"
		  "the errors and failures of the cable before it are forgotten.",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED },
			    { "seconds", "SECONDS", "how long; 30 by default", ARGUMENT_INTEGER,
			      .least = 1, .most = 3600, .unit = "seconds" },
			    { "clear", .help = "first clear the counters of its two nodes that are "
					       "stuck, or nearly" }),
	  .needs = NEEDS_FABRIC,
	  .change = &test_cable_change,
	  .waits = true,
	  .while_frozen = true,
	  .timeout = 30,
	  .print = print_test },
	{ 0 },
};
