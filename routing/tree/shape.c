/* Reads a graph as a tree, and tells whether it is one.
 *
 * A director's board that is full of hosts looks like a leaf, but stands a level above the edge
 * switches. Taken for a leaf, it would put the director's spines on a level with the other boards.
 * So if every cable joins one side of the graph to the other, each side is also tried alone as the
 * home of the leaves. */
#include "routing/tree/tree.h"

#include <string.h>

enum { STRAY_SHARE = 4 }; /* at most a quarter of the hosts may be on switches above others */

static void sort_channels(struct tree *tree, struct arena *arena)
{
	const struct graph *graph = tree->graph;
	uint32_t count = 0;

	tree->sorted = ARENA_NEW(arena, uint32_t, graph->channel_count);
	tree->first = ARENA_NEW(arena, uint32_t, graph->switch_count * DIRECTIONS + 1);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		for (int direction = 0; direction < DIRECTIONS; direction++) {
			FOR_EACH_CHANNEL (c, graph, sw) {
				uint32_t beyond = tree->level[graph->channels[c].to];

				if (SIDEWAYS + COMPARE(tree->level[sw], beyond) == direction)
					tree->sorted[count++] = c;
			}
			tree->first[sw * DIRECTIONS + direction + 1] = count;
		}
}

static void find_pods(struct tree *tree)
{
	SCRATCH uint32_t *label = NEW_ARRAY(uint32_t, tree->graph->switch_count);

	for (uint32_t level = 0; level < tree->levels; level++) {
		tree_label_components(tree, 0, level, label);
		for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
			if (tree->level[sw] == level)
				tree->pod[sw] = label[sw];
	}
}

/* The best cabled leaf: the more of the tree lies above the pivot, the fewer turns are lost. */
static uint32_t choose_pivot(const struct tree *tree)
{
	const struct graph *graph = tree->graph;
	SCRATCH double *ways_up = NEW_ARRAY(double, graph->switch_count);
	uint32_t pivot = tree->by_level[0];

	for (uint32_t i = graph->switch_count; i--;) {
		uint32_t sw = tree->by_level[i];

		FOR_EACH_WAY (c, tree, sw, UPWARDS)
			ways_up[sw] += 1 + ways_up[graph->channels[*c].to];
		if (!tree->level[sw] && ways_up[sw] >= ways_up[pivot])
			pivot = sw;
	}
	return pivot;
}

static uint64_t gather(const struct tree *tree, uint32_t sw, enum direction direction,
		       const uint64_t *sets)
{
	uint64_t set = 0;

	FOR_EACH_WAY (c, tree, sw, direction)
		set |= sets[tree->graph->channels[*c].to];
	return set;
}

/* Finds which of up to 64 leaves each switch has a path to, as bits. */
static void find_reach(const struct tree *tree, const uint32_t *leaves, uint32_t count,
		       uint64_t *below, uint64_t *reach)
{
	uint32_t switches = tree->graph->switch_count;

	memset(below, 0, switches * sizeof(*below));
	for (uint32_t i = 0; i < count; i++)
		below[leaves[i]] = UINT64_C(1) << i;
	for (uint32_t i = 0; i < switches; i++)
		below[tree->by_level[i]] |= gather(tree, tree->by_level[i], DOWNWARDS, below);
	for (uint32_t i = switches; i--;) {
		uint32_t sw = tree->by_level[i];

		reach[sw] = below[sw] | gather(tree, sw, SIDEWAYS, below) |
			    gather(tree, sw, UPWARDS, reach);
	}
}

/* The hosts on switches that are above others, and perhaps also on those that only stand as high.
 */
static uint32_t count_raised_hosts(const struct tree *tree, bool childless_too)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
		if (tree->level[sw] && (childless_too || tree_count_ways(tree, sw, DOWNWARDS)))
			count += tree->graph->job_hosts[sw];
	return count;
}

static bool are_few(const struct graph *graph, uint32_t hosts)
{
	return hosts * STRAY_SHARE <= graph_loaded_hosts(graph);
}

bool tree_is_whole(const struct tree *tree, struct error *why_not)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	uint64_t *below = ARENA_NEW(&scratch, uint64_t, graph->switch_count);
	uint64_t *reach = ARENA_NEW(&scratch, uint64_t, graph->switch_count);
	uint32_t *leaves = ARENA_NEW(&scratch, uint32_t, graph->switch_count), count = 0;

	/* A few hosts above the leaves can do with detours. */
	bool excused = !graph->roots.count && are_few(graph, count_raised_hosts(tree, true));
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->job_hosts[sw] && !tree_count_ways(tree, sw, DOWNWARDS) &&
		    !(excused && tree->level[sw]))
			leaves[count++] = sw;
	for (uint32_t first = 0; first < count; first += 64) {
		uint32_t batch = MIN(count - first, 64);

		find_reach(tree, leaves + first, batch, below, reach);
		for (uint32_t i = 0; i < count; i++) {
			uint64_t missing = ~reach[leaves[i]] & UINT64_MAX >> (64 - batch);

			if (!missing)
				continue;

			const struct node *other =
				graph_node(graph, leaves[first + __builtin_ctzll(missing)]);
			return FAIL(why_not, "leaves %s and %s share no upper switch",
				    node_label(graph->fabric, graph_node(graph, leaves[i])).text,
				    node_label(graph->fabric, other).text);
		}
	}
	return true;
}

/* `hosts` are those that may make a switch a leaf. With NULL, the operator's roots decide. */
static bool read_tree(struct tree *tree, struct arena *arena, const struct graph *graph,
		      const uint32_t *hosts, struct error *why_not)
{
	*tree = (struct tree){
		.graph = graph,
		.level = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.by_level = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.pod = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};
	if (hosts)
		tree_levels_from_hosts(tree, hosts);
	else
		tree_levels_from_roots(tree);
	sort_channels(tree, arena);
	if (hosts && !are_few(graph, count_raised_hosts(tree, false)))
		return FAIL(why_not, "switches with hosts are cabled to each other, not to spines");
	if (tree->levels > TREE_MAX_LEVELS)
		return FAIL(why_not, "it would have %u levels, and a tree has at most %u",
			    tree->levels, TREE_MAX_LEVELS);
	return true;
}

/* Sorts the hosts by the side that their switch is on. Fails unless there are two sides, and both
 * have hosts. */
static bool split_into_sides(const struct graph *graph, uint32_t *hosts[2])
{
	SCRATCH uint32_t *order = NEW_ARRAY(uint32_t, graph->switch_count);
	SCRATCH uint32_t *distance = NEW_ARRAY(uint32_t, graph->switch_count);
	uint32_t sums[2] = { 0 };

	graph_search(graph, order, 1, distance);
	for (uint32_t c = 0; c < graph->channel_count; c++)
		if (distance[graph->channels[c].from] == distance[graph->channels[c].to])
			return false;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		sums[distance[sw] % 2] += hosts[distance[sw] % 2][sw] = graph->job_hosts[sw];
	return sums[0] && sums[1];
}

/* Lower is better. What counts most is that leaves are joined, then that no cable lies within a
 * level, and then that few hosts are above others. */
static uint64_t oddity(const struct tree *tree)
{
	struct error why_not;
	bool sideways = false;

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
		sideways |= tree_count_ways(tree, sw, SIDEWAYS) > 0;
	return (uint64_t)(2 * !tree_is_whole(tree, &why_not) + sideways) << 32 |
	       count_raised_hosts(tree, false);
}

static bool read_best(struct tree *tree, struct arena *arena, const struct graph *graph,
		      struct error *why_not)
{
	uint32_t *hosts[] = { ARENA_NEW(arena, uint32_t, graph->switch_count),
			      ARENA_NEW(arena, uint32_t, graph->switch_count) };
	bool found = read_tree(tree, arena, graph, graph->job_hosts, why_not);

	if (!split_into_sides(graph, hosts))
		return found;
	for (unsigned side = 0; side < 2; side++) {
		struct error ignored;
		struct tree other;

		if (read_tree(&other, arena, graph, hosts[side], &ignored) &&
		    (!found || oddity(&other) < oddity(tree))) {
			*tree = other;
			found = true;
		}
	}
	return found;
}

bool tree_recognise(struct tree *tree, struct arena *arena, const struct graph *graph,
		    struct error *why_not)
{
	if (!(graph->roots.count ? read_tree(tree, arena, graph, NULL, why_not)
				 : read_best(tree, arena, graph, why_not)))
		return false;
	find_pods(tree);

	/* Hosts on different directors reach each other through the pivot. Unless there is about
	 * one such flow at a time or less, they need all of its cables. */
	uint64_t raised = count_raised_hosts(tree, true);
	tree->ranking =
		ranking_from_levels(arena, graph, tree->level, choose_pivot(tree),
				    raised * raised <= 2 * (uint64_t)graph_loaded_hosts(graph));
	return true;
}
