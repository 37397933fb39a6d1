/* Telling the manager about jobs, and asking how they fare. */
#include "manager/jobs/jobs.h"
#include "commands/commands.h"
#include "commands/job_file.h"
#include "report/describe.h"
#include "report/table.h"

static struct name percent(const json_t *job, const char *member)
{
	struct name text = { "-" };

	if (json_object_get(job, member))
		snprintf(text.text, sizeof(text.text), "%.0f%%",
			 100 * json_get_number(job, member));
	return text;
}

static struct error cable_text(const json_t *job)
{
	const json_t *cable = json_object_get(job, "tightest_cable"),
		     *from = json_object_get(cable, "from"), *to = json_object_get(cable, "to");
	struct error text = { "-" };

	if (from)
		error_set(&text, "%s:%s to %s:%s", reference_title(from).text, port_text(from).text,
			  reference_title(to).text, port_text(to).text);
	return text;
}

static void print_jobs(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *jobs = json_object_get(result, "jobs");
	struct table table = { 0 };

	if (!json_array_size(jobs)) {
		print_line(stdout, TONE_PLAIN, "No job is running.");
		return;
	}
	table_headings(&table, "JOB", "USER", ">HOSTS", "ROUTES", ">RING", ">ALL-TO-ALL",
		       "TIGHTEST CABLE");
	FOR_EACH_JSON (job, jobs) {
		table_json_cell(&table, json_object_get(job, "id"));
		table_json_cell(&table, json_object_get(job, "user"));
		table_json_cell(&table, json_object_get(job, "hosts"));
		table_json_cell(&table, json_object_get(job, "routes"));
		table_cell(&table, "%s", percent(job, "ring_throughput").text);
		table_cell(&table, "%s", percent(job, "all_to_all_throughput").text);
		table_cell(&table, "%s", cable_text(job).text);
	}
	table_print(&table, stdout);
}

static void add_member(struct table *table, const char *title, const json_t *value)
{
	if (!value || (json_is_array(value) && !json_array_size(value)))
		return;
	table_cell(table, "%s:", title);
	table_json_cell(table, value);
}

static void print_job(UNUSED const struct cli_call *call, const json_t *job)
{
	const json_t *cable = json_object_get(job, "tightest_cable");
	struct table table = { .columns = 2 };

	add_member(&table, "Job", json_object_get(job, "id"));
	add_member(&table, "User", json_object_get(job, "user"));
	add_member(&table, "Started", json_object_get(job, "started"));
	add_member(&table, "Ended", json_object_get(job, "ended"));
	add_member(&table, "Hosts", json_object_get(job, "hostlist"));
	add_member(&table, "Not in the fabric", json_object_get(job, "unknown_hosts"));
	add_member(&table, "Rails", json_object_get(job, "rails"));
	if (json_object_get(job, "routes")) {
		table_cell(&table, "Routes:");
		table_cell(&table, "%s: %s", json_get_text(job, "routes"),
			   json_get_text(job, "reason"));
	}
	if (cable) {
		table_cell(&table, "Ring:");
		table_cell(&table, "%s of line rate, and %s in reverse",
			   percent(job, "ring_throughput").text,
			   percent(job, "reverse_ring_throughput").text);
		table_cell(&table, "All-to-all:");
		table_cell(&table, "%s", percent(job, "all_to_all_throughput").text);
	}
	if (json_is_object(cable)) {
		json_int_t flows = json_get_integer(cable, "ring_flows");

		table_cell(&table, "Tightest cable:");
		table_cell(&table, "%s, with %lld ring flow%s on %g Gb/s", cable_text(job).text,
			   flows, flows == 1 ? "" : "s", json_get_number(cable, "gbps"));
	}
	table_print(&table, stdout);
}

static void print_history(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *jobs = json_object_get(result, "jobs");

	if (json_array_size(jobs))
		print_json_table(stdout, jobs, "id", "user", "started", "ended", "hostlist");
	else
		print_line(stdout, TONE_PLAIN, "No such job is known.");
}

static void print_add(UNUSED const struct cli_call *call, const json_t *result)
{
	if (json_object_get(result, "routes"))
		print_line(stdout, TONE_PLAIN, "Routes of job %s: %s: %s",
			   json_get_text(result, "id"), json_get_text(result, "routes"),
			   json_get_text(result, "reason"));
}

static void print_remove(UNUSED const struct cli_call *call, const json_t *result)
{
	if (json_get_flag(result, "ended") && !json_get_flag(result, "dry_run"))
		print_line(stdout, TONE_PLAIN, "Job %s has ended", json_get_text(result, "id"));
}

static void print_sync(UNUSED const struct cli_call *call, const json_t *result)
{
	print_line(stdout, TONE_PLAIN, "Jobs that start: %zu; that end: %zu",
		   json_array_size(json_object_get(result, "started")),
		   json_array_size(json_object_get(result, "ended")));
}

static int run_sync(struct cli_call *call)
{
	const char *file = cli_text(call, "file");
	struct error error;

	if (json_object_get(call->arguments, "job"))
		return file ? cli_fail(call, CLI_USAGE, "give either a file or --job")
			    : cli_forward(call);
	json_object_set_new(call->arguments, "job", json_array());
	if (!job_file_lines(file ? file : "-", json_object_get(call->arguments, "job"), &error))
		return cli_fail(call, CLI_USAGE, "%s", error.text);
	return cli_forward(call);
}

#define JOB_ID                            \
	{                                 \
		"id", .operand = REQUIRED \
	}
#define CHANGES_JOBS(type)                                                                        \
	.audience = FOR_JOBS, .needs = NEEDS_MASTER, .feature = &jobs_feature, .change = &(type), \
	.while_frozen = true, .timeout = 60

const struct command job_commands[] = {
	{ .name = "jobs",
	  .summary = "list the running jobs, with the throughput that their routes allow",
	  .details =
		  "Throughput is a share of line rate, from a flow model in which all jobs run at "
		  "once and each goes at the pace of its slowest flow.",
	  .audience = FOR_JOBS,
	  .route = "/api/jobs",
	  .serve = serve_jobs,
	  .print = print_jobs },
	{ .name = "jobs show",
	  .summary = "show one job, running or past",
	  .arguments = ARGUMENTS(JOB_ID),
	  .audience = FOR_JOBS,
	  .serve = serve_job,
	  .print = print_job },
	{ .name = "jobs history",
	  .summary = "list who ran where, and when",
	  .arguments = ARGUMENTS({ "host", "NAME", "only jobs on this host" },
				 { "user", "NAME", "only this user's jobs" },
				 { "limit", "N", "the newest so many; by default 100",
				   ARGUMENT_INTEGER, .least = 1, .most = PAST_JOBS + MAX_JOBS }),
	  .audience = FOR_JOBS,
	  .route = "/api/jobs/history",
	  .serve = serve_past_jobs,
	  .print = print_history },
	{ .name = "jobs add",
	  .summary = "give a job routes of its own",
	  .details =
		  "The hosts are in order of rank, as Slurm writes them or separated by commas: "
		  "gpu[001-016,020],gpu100. Each stands for all its adapters. Only entries towards "
		  "them move, and no packet is dropped. With --wait it returns when the routes are "
		  "in place.",
	  .arguments = ARGUMENTS(JOB_ID, { "hosts", .operand = REQUIRED, .repeats = true },
				 { "user", "NAME", "whose job it is, for the history" }),
	  CHANGES_JOBS(add_job_change),
	  .print = print_add },
	{ .name = "jobs remove",
	  .summary = "end a job, and give its hosts their ordinary routes back",
	  .arguments = ARGUMENTS(JOB_ID),
	  CHANGES_JOBS(remove_job_change),
	  .print = print_remove },
	{ .name = "jobs sync",
	  .summary = "take the scheduler's whole list of running jobs",
	  .details =
		  "Each line of FILE, or of standard input, is one job: its ID, optionally "
		  "user=NAME, and its hosts. Jobs that are not listed end, so an empty list ends "
		  "all of them.",
	  .arguments = ARGUMENTS({ "file", .operand = OPTIONAL, .local = true },
				 { "job", "LINE", "one line, in place of a file; may be repeated",
				   .repeats = true },
				 { "listed_at", "SECONDS",
				   "when the list was made, since 1970: jobs added or removed "
				   "later are left alone",
				   ARGUMENT_INTEGER, .least = 1, .most = UINT32_MAX }),
	  CHANGES_JOBS(sync_jobs_change),
	  .run = IN_IBFM(run_sync),
	  .print = print_sync },
	{ 0 },
};
