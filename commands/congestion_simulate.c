#include "commands/congestion_simulate.h"

#include "base/parallel.h"
#include "commands/offline.h"
#include "congestion/model/patterns.h"
#include "report/describe.h"

#include <math.h>
#include <unistd.h>

enum { BAR_WIDTH = 40, LEAST_BUFFER_KIB = 16, MOST_BUFFER_KIB = 4096, USUAL_VICTIM_PERCENT = 50 };
enum { OFF, ON, RUNS };

#define LEAST_MILLISECONDS 0.1
#define MOST_MILLISECONDS 10000.0
/* Both, so that the senders settle in the first half. */
#define USUAL_MILLISECONDS 20.0
#define USUAL_TIMER_PERIODS 300.0

struct simulation {
	const struct subnet *subnet;
	struct cc_plan plan;
	struct pattern_options pattern;
	struct model_options options;
	struct workload workload;
	struct run {
		struct model_result result;
		struct error error;
		bool done;
	} runs[RUNS];
	bool on_terminal;
	double last_shown;
};

/* An option that is absent leaves *value alone. */
static bool read_option(const struct cli_call *call, const char *key, const char *option,
			double least, double most, double *value, struct error *error)
{
	if (!json_object_get(call->arguments, key))
		return true;
	*value = json_get_number(call->arguments, key);
	return (*value >= least && *value <= most) ||
	       FAIL(error, "--%s takes from %g to %g, not %g", option, least, most, *value);
}

static bool read_traffic(const struct cli_call *call, const struct policy *policy,
			 struct pattern_options *pattern, struct error *error)
{
	const char *name = cli_text(call, "pattern"), *class_name = cli_text(call, "class");
	const struct qos_class *class =
		qos_class_named(&policy->qos, class_name ? class_name : "default");

	while (name && strcmp(name, pattern_names[pattern->pattern]) != 0)
		if (++pattern->pattern == PATTERN_COUNT)
			return FAIL(
				error,
				"there is no pattern \"%.80s\"; use incast, parking-lot, moving, "
				"permutation or all-to-all",
				name);
	if (class_name && !class)
		return FAIL(error, "the configuration has no class \"%.80s\"", class_name);
	pattern->sl = class ? class->sl : 0;
	return true;
}

static bool read_options(const struct cli_call *call, const struct policy *policy,
			 struct simulation *simulation, struct error *error)
{
	double period = cc_derived_timer(&simulation->plan) * CC_TIMER_NANOSECONDS / 1e6;
	double milliseconds = fmax(USUAL_MILLISECONDS, ceil(USUAL_TIMER_PERIODS * period));
	double senders = 0, victim = USUAL_VICTIM_PERCENT, seed = 1;
	double buffer = MODEL_USUAL_BUFFER_BYTES / 1024.0,
	       entries = CC_USUAL_TABLE_BLOCKS * CCT_BLOCK;

	if (!read_traffic(call, policy, &simulation->pattern, error))
		return false;
	/* It keeps every link busy, which is slow to model, and few senders meet on any one. */
	if (simulation->pattern.pattern == PATTERN_PERMUTATION)
		milliseconds /= 2;
	if (!read_option(call, "duration", "duration", LEAST_MILLISECONDS, MOST_MILLISECONDS,
			 &milliseconds, error) ||
	    !read_option(call, "senders", "senders", 1, LID_UNICAST_MAX, &senders, error) ||
	    !read_option(call, "victim_load", "victim-load", 1, 90, &victim, error) ||
	    !read_option(call, "seed", "seed", 0, UINT32_MAX, &seed, error) ||
	    !read_option(call, "buffer", "buffer", LEAST_BUFFER_KIB, MOST_BUFFER_KIB, &buffer,
			 error) ||
	    !read_option(call, "table_entries", "table-entries", CCT_BLOCK, CCT_MAX_ENTRIES,
			 &entries, error))
		return false;
	simulation->options = (struct model_options){
		.duration = llround(milliseconds * 1000) * MICROSECONDS,
		.buffer_bytes = (unsigned)buffer * 1024,
		.table_blocks = (unsigned)entries / CCT_BLOCK,
		.seed = (uint64_t)seed,
	};
	simulation->pattern.senders = (unsigned)senders;
	simulation->pattern.victim_load = victim / 100;
	simulation->pattern.duration = simulation->options.duration;
	simulation->pattern.seed = simulation->options.seed;
	return true;
}

/* A terminal gets one bar that is redrawn, and a file a line each second. */
static void show_progress(void *context, double fraction)
{
	struct simulation *simulation = context;
	char bar[BAR_WIDTH + 1] = "";

	if (!simulation->on_terminal && stopwatch_seconds() - simulation->last_shown < 1)
		return;
	simulation->last_shown = stopwatch_seconds();
	memset(bar, '#', (size_t)(fraction * BAR_WIDTH));
	fprintf(stderr, "simulating [%-*s] %3.0f%%%c", BAR_WIDTH, bar, 100 * fraction,
		simulation->on_terminal ? '\r' : '\n');
}

static void run_one(struct simulation *simulation, uint32_t which)
{
	struct model_options options = simulation->options;
	struct run *run = &simulation->runs[which];

	options.progress = which == ON ? show_progress : NULL;
	options.progress_context = simulation;
	run->done = model_run(simulation->subnet, which == ON ? &simulation->plan : NULL,
			      &simulation->workload.flows, &options, &run->result, &run->error);
}

static void run_all(void *simulation, struct tasks *runs)
{
	FOR_EACH_TASK (which, runs)
		run_one(simulation, which);
}

static json_t *figure(double value, bool applies)
{
	return applies ? figure_json(value) : json_null();
}

static json_t *series_json(const double *gbps)
{
	json_t *series = json_array();

	for (unsigned i = 0; i < MODEL_SAMPLES; i++)
		json_array_append_new(series, json_real(round(gbps[i] * 10) / 10));
	return series;
}

static json_t *run_json(const struct simulation *simulation, const struct model_result *result)
{
	const struct workload *workload = &simulation->workload;
	struct figures figures = workload_judge(simulation->subnet->fabric, workload, result);

	return json_pack(
		"{so so so so so so so s{sI sI sI sI} so so}", "total_gbps",
		figure(figures.total_gbps, true), "slowest_gbps",
		figure(figures.slowest_gbps, true), "fastest_gbps",
		figure(figures.fastest_gbps, true), "fairness", figure(figures.fairness, true),
		"hot_link_busy", figure(figures.hot_link_busy, workload->hot_port != NO_INDEX),
		"victims_keep", figure(figures.victims_keep, workload->victims),
		"worst_victim_keeps", figure(figures.worst_victim_keeps, workload->victims),
		"packets", "sent", (json_int_t)result->sent, "delivered",
		(json_int_t)result->delivered, "under_way", (json_int_t)result->under_way, "marked",
		(json_int_t)result->marked, "senders_gbps_over_time",
		series_json(result->role_gbps[FLOW_MAIN]), "victims_gbps_over_time",
		series_json(result->role_gbps[FLOW_VICTIM]));
}

static json_t *simulation_json(const struct simulation *simulation)
{
	const struct fabric *fabric = simulation->subnet->fabric;
	const struct workload *workload = &simulation->workload;
	json_t *receiver =
		workload->hot_port == NO_INDEX
			? NULL
			: json_text(
				  port_label(fabric, fabric_port(fabric, workload->hot_port)).text);

	return json_pack("{sb ss si si si so? sf sI so so}", "modelled", true, "pattern",
			 pattern_names[simulation->pattern.pattern], "hosts",
			 fabric_count_hosts(fabric), "senders", workload->senders, "victims",
			 workload->victims, "receiver", receiver, "duration_ms",
			 (double)simulation->options.duration / MICROSECONDS / 1000, "seed",
			 (json_int_t)simulation->options.seed, "off",
			 run_json(simulation, &simulation->runs[OFF].result), "on",
			 run_json(simulation, &simulation->runs[ON].result));
}

static json_t *simulate(const struct cli_call *call, const struct subnet *subnet,
			const struct policy *policy, struct error *error)
{
	struct simulation simulation = {
		.subnet = subnet,
		.plan = cc_plan_of(&policy->congestion, subnet->fabric),
		.on_terminal = isatty(STDERR_FILENO),
		.last_shown = stopwatch_seconds(),
	};
	const struct run *runs = simulation.runs;
	const char *plot = cli_text(call, "plot");
	json_t *result = NULL;

	if (!read_options(call, policy, &simulation, error) ||
	    !workload_create(subnet, &simulation.pattern, &simulation.workload, error))
		return NULL;
	parallel_run(RUNS, run_all, &simulation);
	if (simulation.on_terminal)
		fputs("\033[K", stderr);
	if (runs[OFF].done && runs[ON].done)
		result = simulation_json(&simulation);
	else
		*error = runs[runs[OFF].done ? ON : OFF].error;
	if (result && plot && !plot_simulation(result, plot, error)) {
		json_decref(result);
		result = NULL;
	}
	free(runs[OFF].result.flow_gbps);
	free(runs[ON].result.flow_gbps);
	VEC_FREE(&simulation.workload.flows);
	return result;
}

int run_simulate(struct cli_call *call)
{
	return offline_run(call, cli_text(call, "topology"), simulate);
}

void print_simulation(UNUSED const struct cli_call *call, const json_t *result)
{
	static const struct row {
		const char *title, *member, *unit;
		double scale;
		int decimals;
	} rows[] = {
		{ "Victims keep", "victims_keep", "%", 100, 1 },
		{ "The worst victim keeps", "worst_victim_keeps", "%", 100, 1 },
		{ "Hot link busy", "hot_link_busy", "%", 100, 1 },
		{ "Fairness (Jain)", "fairness", "", 1, 3 },
		{ "All senders", "total_gbps", " Gb/s", 1, 1 },
		{ "Slowest sender", "slowest_gbps", " Gb/s", 1, 2 },
		{ "Fastest sender", "fastest_gbps", " Gb/s", 1, 2 },
	};
	const json_t *runs[] = { json_object_get(result, "off"), json_object_get(result, "on") };
	struct table table = { 0 };

	printf("Modelled: %s on %d hosts, with %d senders and %d victims.\n"
	       "The figures are for the second half of %g ms.\n\n",
	       json_get_text(result, "pattern"), (int)json_get_integer(result, "hosts"),
	       (int)json_get_integer(result, "senders"), (int)json_get_integer(result, "victims"),
	       json_get_number(result, "duration_ms"));
	table_headings(&table, "CONGESTION CONTROL", ">OFF", ">ON");
	for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
		if (json_is_null(json_object_get(runs[ON], row->member)))
			continue;
		table_cell(&table, "%s", row->title);
		for (unsigned run = 0; run < RUNS; run++)
			table_cell(&table, "%.*f%s", row->decimals,
				   row->scale * json_get_number(runs[run], row->member), row->unit);
	}
	table_print(&table, stdout);
}
