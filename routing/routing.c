#include "routing/routing.h"

#include "base/clock.h"
#include "fabric/components.h"
#include "routing/general/engine.h"
#include "routing/score/score.h"
#include "routing/tree/tree.h"
#include "routing/verify/verify.h"

#include <stdio.h>
#include <string.h>

enum { MAX_HOSTS_FOR_CONTEST = 600 };

/* Beyond the noise of the score. */
#define CLEARLY_BETTER 1.02

static const struct engine *const engines[] = { &tree_engine, &general_engine, &updown_engine };

static const struct engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(engines); i++)
		if (!strcmp(engines[i]->name, name))
			return engines[i];
	return NULL;
}

bool routing_check_engine(const char *name, struct error *error)
{
	if (!strcmp(name, "auto") || find_engine(name))
		return true;
	return FAIL(error, "there is no routing engine \"%s\"; use auto, tree, general or updown",
		    name);
}

static bool deserves_contest(const struct graph *graph)
{
	struct error why_not;
	struct tree tree;
	SCRATCH_ARENA(scratch);

	if (graph_loaded_hosts(graph) > MAX_HOSTS_FOR_CONTEST || graph->roots.count ||
	    !graph_is_worth_scoring(graph) || !tree_recognise(&tree, &scratch, graph, &why_not))
		return false;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (tree_count_ways(&tree, sw, SIDEWAYS) ||
		    (tree.level[sw] && graph->job_hosts[sw]))
			return true;
	return false;
}

/* The tables hold the tree engine's routes before, and the general engine's after. */
static bool general_wins(const struct graph *graph, const struct routing_options *options,
			 struct error *reason)
{
	struct score tree = score_throughput(graph->fabric, graph->tables, options);

	general_engine.route(graph, options, reason);

	struct score general = score_throughput(graph->fabric, graph->tables, options);
	double random = general.random_throughput / tree.random_throughput;
	double shift = general.shift_throughput / tree.shift_throughput;

	error_set(reason,
		  "a tree, but paths other than up and down add %.0f%% to random and %.0f%% "
		  "to shift throughput; %s",
		  100 * (random - 1), 100 * (shift - 1), reason->text);
	return MIN(random, shift) >= 1 && MAX(random, shift) >= CLEARLY_BETTER;
}

/* A tree goes to the tree engine and anything else to the general one. In between are small trees
 * with hosts on spines or cables within a level, where paths other than up and down may be worth
 * having: there both engines run, and the score decides. */
static const struct engine *route_automatically(const struct graph *graph,
						const struct routing_options *options,
						struct error *reason)
{
	if (!tree_engine.route(graph, options, reason)) {
		struct error why_not = *reason;

		general_engine.route(graph, options, reason);
		error_set(reason, "not a tree, as %s; %s", why_not.text, reason->text);
		return &general_engine;
	}
	if (!deserves_contest(graph))
		return &tree_engine;

	SCRATCH uint8_t *by_tree = graph_save_tables(graph);
	struct error why_general;
	if (!general_wins(graph, options, &why_general)) {
		graph_restore_tables(graph, by_tree);
		return &tree_engine;
	}
	*reason = why_general;
	return &general_engine;
}

/* Returns the first engine that fits, or NULL. `story` tells of each that was tried. */
static const struct engine *route_component(const struct graph *graph,
					    const struct routing_options *options,
					    struct error *story)
{
	static const char *const automatic[] = { "auto", NULL };
	const char *const *name =
		options->engines && *options->engines ? options->engines : automatic;

	for (const char *separator = ""; *name; name++, separator = "; ") {
		const struct engine *engine = find_engine(*name);
		struct error reason;

		if (!engine) {
			engine = route_automatically(graph, options, &reason);
		} else if (!engine->route(graph, options, &reason)) {
			error_set(story, "%s%sthe %s engine does not fit: %s", story->text,
				  separator, engine->name, reason.text);
			continue;
		}
		error_set(story, "%s%s%s", story->text, separator, reason.text);
		return engine;
	}
	return NULL;
}

/* The largest component speaks for the fabric. */
static bool route_components(const struct fabric *fabric, const graph_vec *graphs,
			     const struct routing_options *options, struct routing *routing,
			     struct error *error)
{
	struct error components, reason = { "there is no switch to route" };
	bool split = components_describe(fabric, &components) > 1;

	snprintf(routing->engine, sizeof(routing->engine), "none");
	VEC_FOREACH (graph, graphs) {
		struct error story = { "" };
		const struct engine *engine = route_component(graph, options, &story);

		if (!engine && split)
			return FAIL(error, "in the piece around %s, %s",
				    node_label(fabric, graph_node(graph, 0)).text, story.text);
		if (!engine)
			return FAIL(error, "%s", story.text);
		if (graph != graphs->items)
			continue;
		snprintf(routing->engine, sizeof(routing->engine), "%s", engine->name);
		reason = story;
	}
	if (split)
		error_set(&reason, "%s; in the largest, %s", components.text, reason.text);
	snprintf(routing->reason, sizeof(routing->reason), "%.*s", (int)sizeof(routing->reason) - 1,
		 reason.text);
	return true;
}

static bool check_input(const struct fabric *fabric, const struct routing_options *options,
			struct error *error)
{
	for (const char *const *name = options->engines; name && *name; name++)
		if (!routing_check_engine(*name, error))
			return false;
	VEC_FOREACH (port, &fabric->ports)
		if (port_is_end(fabric, port) &&
		    (!port->lid || port->lid + (1u << port->lmc) - 1 > LID_UNICAST_MAX))
			return FAIL(error, "%s has no unicast LID", port_label(fabric, port).text);
	return true;
}

bool routing_prove(const struct fabric *fabric, bool allow_credit_loops, struct routing *routing,
		   struct error *error)
{
	double began = stopwatch_seconds();
	struct proof proof;
	bool proved = verify_routes(fabric, routing->tables, &proof, error);

	routing->has_credit_loop = proof.credit_loop && proof_all_arrive(&proof);
	routing->verify_seconds = stopwatch_seconds() - began;
	return proved || (allow_credit_loops && routing->has_credit_loop);
}

bool routing_compute(const struct fabric *fabric, const struct routing_options *options,
		     struct routing *routing, struct error *error)
{
	double began = stopwatch_seconds();

	*routing = (struct routing){ 0 };
	if (!check_input(fabric, options, error))
		return false;
	routing->tables = tables_create(fabric->switches.count, fabric_top_lid(fabric));

	graph_vec graphs = graphs_create(fabric, options, routing->tables);
	bool routed = route_components(fabric, &graphs, options, routing, error);

	graphs_free(&graphs);
	routing->route_seconds = stopwatch_seconds() - began;
	if (routed) {
		report_progress(options, "proving", 0);
		if (routing_prove(fabric, options->allow_credit_loops, routing, error))
			return true;
		error_set(error, "the tables of the %s engine were refused: %s", routing->engine,
			  error->text);
	}
	tables_release(routing->tables);
	routing->tables = NULL;
	return false;
}
