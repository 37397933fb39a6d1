#include "routing/auto.h"

#include "routing/general/engine.h"
#include "routing/score/score.h"
#include "routing/tree/tree.h"

enum { MAX_HOSTS_FOR_CONTEST = 600 };

/* Beyond the noise of the score. */
#define CLEARLY_BETTER 1.02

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

const struct engine *route_automatically(const struct graph *graph,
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
