#include "commands/planning.h"

#include "base/clock.h"
#include "conf/conf.h"
#include "fabric/names.h"
#include "manager/jobs/describe.h"
#include "report/describe.h"
#include "routing/score/score.h"

#include <unistd.h>

#define PROGRESS_PERIOD 1.0 /* seconds */

struct progress {
	double last_shown;
	bool on_terminal, line_open;
};

struct policy *planning_policy(const struct cli_call *call, json_t *warnings, struct error *error)
{
	const char *path = cli_text(call, "config");
	struct policy *policy = path ? conf_load(path, error) : policy_create();

	if (policy)
		VEC_FOREACH (warning, &policy->warnings)
			json_array_append_new(warnings, json_text(*warning));
	return policy;
}

/* A terminal gets one line that is rewritten, a file a line each time. */
static void show_progress(void *context, const char *phase, double fraction)
{
	struct progress *progress = context;
	double now = stopwatch_seconds();

	if (now - progress->last_shown < PROGRESS_PERIOD)
		return;
	progress->last_shown = now;
	progress->line_open = progress->on_terminal;
	fprintf(stderr, progress->on_terminal ? "\r%s: %.0f%%\033[K" : "%s: %.0f%%\n", phase,
		100 * fraction);
}

static struct plan *compute(const struct fabric *fabric, struct policy *policy, const char *engine,
			    const struct plan *before, const job_record_list *jobs,
			    struct error *error)
{
	struct progress progress = { stopwatch_seconds(), isatty(STDERR_FILENO) };
	struct plan_input input = {
		.fabric = fabric_clone(fabric),
		.policy = policy_retain(policy),
		.engine = engine,
		.previous = before ? subnet_retain(before->subnet) : NULL,
		.memory = before ? before->reroute.memory : NULL,
		.ledger = before ? before->ledger : NULL,
		.progress = show_progress,
		.progress_context = &progress,
	};

	VEC_FOREACH (job, jobs)
		POLICY_LIST_PUSH(&input.jobs, &input.arena, job_wanted(job));

	struct plan *plan = plan_compute(&input, error);
	if (progress.line_open)
		fputs("\r\033[K", stderr);
	plan_input_free(&input);
	return plan;
}

struct plan *planning_compute(const struct fabric *fabric, struct policy *policy,
			      const char *engine, const struct plan *before, struct error *error)
{
	return compute(fabric, policy, engine, before, &(job_record_list){ 0 }, error);
}

struct plan *planning_with_jobs(const struct fabric *fabric, struct policy *policy,
				const char *engine, const struct plan *before,
				const job_record_list *jobs, struct error *error)
{
	struct plan *first = compute(fabric, policy, engine, before, jobs, error);

	if (!first || !first->ledger || !first->ledger->defers)
		return first;

	struct plan *second = compute(fabric, policy, engine, first, jobs, error);
	if (second)
		second->reroute.order.entries_moved += first->reroute.order.entries_moved;
	plan_destroy(first);
	return second;
}

void planning_add_jobs(json_t *result, const struct plan *plan, const job_record_list *jobs)
{
	SCRATCH uint8_t *outcomes = NEW_ARRAY(uint8_t, jobs->count);

	for (size_t i = 0; i < jobs->count; i++)
		outcomes[i] = ledger_outcome(plan->ledger, job_wanted(&jobs->items[i]).identity);
	json_object_update_new(
		result, describe_jobs(&(struct job_scene){ plan->subnet, true, *jobs, outcomes }));
}

json_t *planning_census(const struct fabric *fabric)
{
	return json_pack("{sI sI so}", "hosts", (json_int_t)fabric_count_hosts(fabric), "switches",
			 (json_int_t)fabric->switches.count, "population",
			 population_json(fabric_population(fabric)));
}

static struct score score_by_policy(const struct subnet *subnet,
				    const struct routing_policy *policy)
{
	struct routing_options options = { 0 };

	if (policy->order.count || policy->storage.count || policy->compute.count) {
		struct host_index *index = host_index_create(subnet->fabric);

		host_set_resolve(&policy->order, index, &options.host_order);
		host_set_resolve(&policy->storage, index, &options.storage);
		host_set_resolve(&policy->compute, index, &options.compute);
		host_index_destroy(index);
	}

	struct score score = score_tables(subnet->fabric, subnet->tables, &options);
	VEC_FREE(&options.host_order);
	VEC_FREE(&options.storage);
	VEC_FREE(&options.compute);
	return score;
}

static json_t *json_port(const struct fabric *fabric, const struct port *port)
{
	json_t *reference = port_reference_json(fabric, port);

	json_object_set_new(reference, "node",
			    json_text(node_name(fabric, port_node(fabric, port)).text));
	return reference;
}

void planning_add_score(json_t *result, const struct subnet *subnet, const struct policy *policy)
{
	const struct fabric *fabric = subnet->fabric;
	struct score score = score_by_policy(subnet, &policy->routing);
	json_t *busiest = json_array();

	for (unsigned i = 0; i < score.busiest_count; i++) {
		const struct port *port = fabric_port(fabric, score.busiest[i].port);

		json_array_append_new(busiest,
				      json_pack("{sososI}", "from", json_port(fabric, port), "to",
						json_port(fabric, port_peer(fabric, port)), "pairs",
						(json_int_t)score.busiest[i].pairs));
	}
	json_object_update_new(
		result, json_pack("{sosososIsIso}", "random_throughput",
				  figure_json(score.random_throughput), "shift_throughput",
				  figure_json(score.shift_throughput), "stretch",
				  figure_json(score.stretch), "unreachable_pairs",
				  (json_int_t)score.lost_pairs, "busiest_link",
				  (json_int_t)score.busiest[0].pairs, "busiest_links", busiest));
}

static json_t *candidates_json(const struct routing *routing)
{
	json_t *candidates = json_array();

	for (unsigned i = 0; i < routing->contest.count; i++) {
		const struct candidate *candidate = &routing->contest.candidates[i];

		json_array_append_new(
			candidates,
			json_pack("{sssbsoso}", "engine", candidate->engine, "chosen",
				  !strcmp(candidate->engine, routing->engine), "random_throughput",
				  figure_json(candidate->random_throughput), "shift_throughput",
				  figure_json(candidate->shift_throughput)));
	}
	return candidates;
}

json_t *planning_report(const struct plan *plan, const struct policy *policy)
{
	const struct routing *routing = &plan->reroute.routing;
	json_t *result = planning_census(plan->subnet->fabric);

	json_object_update_new(
		result,
		json_pack("{sososbsbsfsf}", "engine", json_text(routing->engine), "reason",
			  json_text(routing->reason), "verified", !routing->has_credit_loop,
			  "credit_loop", routing->has_credit_loop, "route_seconds",
			  routing->route_seconds, "verify_seconds", routing->verify_seconds));
	json_object_set_new(result, "candidates", candidates_json(routing));
	planning_add_score(result, plan->subnet, policy);
	return result;
}

void planning_add_column(json_t *columns, const char *heading, const json_t *result)
{
	json_t *column = json_deep_copy(result);

	json_object_set_new(column, "heading", json_text(heading));
	json_array_append_new(columns, column);
}

void planning_print_scores(const json_t *columns)
{
	static const struct row {
		const char *title, *member, *unit;
		double scale;
		int decimals;
	} rows[] = {
		{ "Jobs' rings", "job_ring", "%", 100, 1 },
		{ "Jobs' all-to-all", "job_all_to_all", "%", 100, 1 },
		{ "Throughput, random pairs", "random_throughput", "%", 100, 1 },
		{ "Throughput, shifts (i to i+k)", "shift_throughput", "%", 100, 1 },
		{ "Hops, against shortest paths", "stretch", "", 1, 3 },
		{ "Pairs on the busiest link", "busiest_link", "", 1, 0 },
		{ "Unreachable pairs", "unreachable_pairs", "", 1, 0 },
	};
	struct table table = { .columns = json_array_size(columns) + 1 };
	json_t *column;
	size_t i;

	if (table.columns > 2) {
		table_cell(&table, "%s", "");
		json_array_foreach (columns, i, column)
			table_toned_cell(&table, TONE_HEADING, "%s",
					 json_get_text(column, "heading"));
	}
	for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
		if (!strncmp(row->member, "job_", strlen("job_")) &&
		    !json_object_get(json_array_get(columns, 0), row->member))
			continue;
		table_cell(&table, "%s", row->title);
		json_array_foreach (columns, i, column) {
			table.to_the_right[i + 1] = true;
			if (json_get_integer(column, "hosts") < 2)
				table_cell(&table, "-");
			else
				table_cell(&table, "%.*f%s", row->decimals,
					   row->scale * json_get_number(column, row->member),
					   row->unit);
		}
	}
	putchar('\n');
	table_print(&table, stdout);
}

void planning_print_candidates(const json_t *result)
{
	const json_t *candidates = json_object_get(result, "candidates");
	struct table table = { 0 };

	if (!json_array_size(candidates))
		return;
	table_headings(&table, "COMPARED", ">RANDOM", ">SHIFT", "");
	FOR_EACH_JSON (candidate, candidates) {
		table_cell(&table, "%s", json_get_text(candidate, "engine"));
		table_cell(&table, "%.1f%%", 100 * json_get_number(candidate, "random_throughput"));
		table_cell(&table, "%.1f%%", 100 * json_get_number(candidate, "shift_throughput"));
		table_cell(&table, "%s", json_get_flag(candidate, "chosen") ? "chosen" : "");
	}
	putchar('\n');
	table_print(&table, stdout);
}

static void port_cell(struct table *table, const json_t *port)
{
	table_cell(table, "%s:%s", reference_title(port).text, port_text(port).text);
}

void planning_print_busiest(const json_t *result)
{
	const json_t *links = json_object_get(result, "busiest_links");
	struct table table = { 0 };

	if (!json_array_size(links))
		return;
	table_headings(&table, "BUSIEST LINKS FROM", "TO", ">PAIRS");
	FOR_EACH_JSON (link, links) {
		port_cell(&table, json_object_get(link, "from"));
		port_cell(&table, json_object_get(link, "to"));
		table_json_cell(&table, json_object_get(link, "pairs"));
	}
	putchar('\n');
	table_print(&table, stdout);
}
