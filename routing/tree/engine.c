/* The tree engine's entry: recognise the tree, route it, polish its shifts and describe it. */
#include "routing/balance/polish.h"
#include "routing/tree/tree.h"

static const struct polish_style gently = {
	.passes = 2, .weight = 2, .tariff = { 0.05f, 0.6f, 1e-4f }, .work = 40e6
};

static void describe(const struct tree *tree, struct error *reason)
{
	const struct graph *graph = tree->graph;
	uint32_t count[TREE_MAX_LEVELS] = { 0 }, sideways = 0;

	if (graph->switch_count == 1) {
		error_set(reason, "a single switch");
		return;
	}
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		count[tree->level[sw]]++;
		sideways += tree_count_ways(tree, sw, SIDEWAYS);
	}
	error_set(reason, "a tree of %u levels (%u", tree->levels, count[0]);
	for (uint32_t level = 1; level < tree->levels; level++)
		error_set(reason, "%s + %u", reason->text, count[level]);
	error_set(reason, "%s switches%s) in which every two leaves have a path up and down",
		  reason->text, sideways ? ", with cables within a level" : "");
}

static bool route(const struct graph *graph, const struct routing_options *options,
		  struct error *reason)
{
	struct tree tree;
	SCRATCH_ARENA(scratch);

	if (!tree_recognise(&tree, &scratch, graph, reason) || !tree_is_whole(&tree, reason))
		return false;

	struct turn_order order = turn_order_create(&scratch, graph, &tree.ranking);
	report_progress(options, "routing", 0);
	tree_route(&tree);
	polish_shifts(&order, &gently, options);
	describe(&tree, reason);
	return true;
}

const struct engine tree_engine = { "tree", route };
