/* Tells a tree that was built to plan from one that was not, or that has lost much since. */
#include "routing/tree/tree.h"

#define TOLERANCE 0.03

float tree_capacity(const struct tree *tree, uint32_t sw, enum direction direction)
{
	float sum = 0;

	FOR_EACH_WAY (c, tree, sw, direction)
		sum += tree->graph->channels[*c].rate;
	return sum;
}

/* Whether the switches of a level have, together, nearly what they would if all were like the best.
 * `amounts` is by switch. */
static bool is_even(const struct tree *tree, uint32_t level, const float *amounts)
{
	double sum = 0, most = 0, count = 0;

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
		if (tree->level[sw] == level) {
			sum += amounts[sw];
			most = MAX(most, amounts[sw]);
			count++;
		}
	return sum >= (1 - TOLERANCE) * most * count;
}

/* Whether nearly every switch has a cable into each of the smaller pods that make up its own. */
static bool pods_are_complete(const struct tree *tree)
{
	const struct graph *graph = tree->graph;
	SCRATCH uint32_t *seen_by = NEW_ARRAY(uint32_t, graph->switch_count); /* by pod, plus 1 */
	SCRATCH_MAP(known);
	SCRATCH_MAP(parts); /* by level and pod */
	double reached = 0, wanted = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		FOR_EACH_WAY (c, tree, sw, DOWNWARDS) {
			uint32_t part = tree->pod[graph->channels[*c].to];
			uint64_t level = (uint64_t)tree->level[sw] << 32;

			reached += seen_by[part] != sw + 1;
			seen_by[part] = sw + 1;
			if (!map_count(&known, level | part))
				map_count(&parts, level | tree->pod[sw]);
		}
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (tree_count_ways(tree, sw, DOWNWARDS))
			wanted += map_get(&parts, (uint64_t)tree->level[sw] << 32 | tree->pod[sw]);
	return reached >= (1 - TOLERANCE) * wanted;
}

bool tree_is_regular(const struct tree *tree)
{
	const struct graph *graph = tree->graph;
	SCRATCH float *up = NEW_ARRAY(float, graph->switch_count);
	SCRATCH float *down = NEW_ARRAY(float, graph->switch_count);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (tree_count_ways(tree, sw, SIDEWAYS))
			return false;
		up[sw] = tree_capacity(tree, sw, UPWARDS);
		down[sw] = tree_capacity(tree, sw, DOWNWARDS);
	}

	uint32_t raised = 0;
	for (uint32_t rank = 0; rank < graph_loaded_hosts(graph); rank++) {
		const struct host *host = &graph->hosts.items[rank];

		if (tree->level[host->sw])
			raised++;
		else
			down[host->sw] += host->rate;
	}
	for (uint32_t level = 0; level < tree->levels; level++)
		if (!is_even(tree, level, up) || !is_even(tree, level, down))
			return false;
	return raised <= TOLERANCE / 10 * graph_loaded_hosts(graph) && pods_are_complete(tree);
}
