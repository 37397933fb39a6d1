/* Finds the levels of a tree from where the hosts are, with no list of roots. */
#include "fabric/components.h"
#include "routing/tree/tree.h"

#include <string.h>

enum {
	LEAF_SHARE = 4,	 /* a leaf has over a quarter as many hosts as the fullest switch */
	STRAY_SHARE = 4, /* at most a quarter of the hosts may be above the leaves */
};

/* Of two neighbours with hosts, the one with fewer is a spine. */
static void find_leaves(const struct graph *graph, bool *leaf)
{
	SCRATCH uint32_t *order = index_sequence(graph->switch_count);
	SCRATCH uint32_t *emptiness = NEW_ARRAY(uint32_t, graph->switch_count);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		emptiness[sw] = ~graph->job_hosts[sw];
	index_sort(order, graph->switch_count, emptiness);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t sw = order[i];

		leaf[sw] = !i || graph->job_hosts[sw] * LEAF_SHARE > graph->job_hosts[order[0]];
		FOR_EACH_CHANNEL (c, graph, sw)
			leaf[sw] &= !leaf[graph->channels[c].to];
	}
}

/* Levels are distances from the leaves. */
static void measure_levels(struct tree *tree, const bool *leaf)
{
	const struct graph *graph = tree->graph;
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (leaf[sw])
			tree->by_level[count++] = sw;
	graph_search(graph, tree->by_level, count, tree->level);
	tree->levels = tree->level[tree->by_level[graph->switch_count - 1]] + 1;
}

static bool is_within(const struct tree *tree, uint32_t sw, uint32_t low, uint32_t high)
{
	return tree->level[sw] >= low && tree->level[sw] <= high;
}

void tree_label_components(const struct tree *tree, uint32_t low, uint32_t high, uint32_t *label)
{
	const struct graph *graph = tree->graph;
	SCRATCH uint32_t *forest = index_sequence(graph->switch_count);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (is_within(tree, sw, low, high) && tree->level[sw] < high)
			FOR_EACH_CHANNEL (c, graph, sw)
				if (is_within(tree, graph->channels[c].to, tree->level[sw], high))
					components_join(forest, sw, graph->channels[c].to);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		label[sw] = is_within(tree, sw, low, high) ? component_of(forest, sw) : NO_INDEX;
}

/* Whether all of a switch's cables lead down, into one pod. */
static bool joins_nothing(const struct tree *tree, uint32_t sw, const uint32_t *pod)
{
	const struct graph *graph = tree->graph;
	uint32_t first = pod[graph->channels[graph->first_channel[sw]].to];

	FOR_EACH_CHANNEL (c, graph, sw)
		if (pod[graph->channels[c].to] != first)
			return false;
	return first != NO_INDEX;
}

/* A leaf with few hosts or none first appears above its own parents. There it would pass for a
 * top switch, and join planes that are really apart. */
static void lower_empty_leaves(struct tree *tree, bool *leaf)
{
	for (uint32_t level = 2; level < MIN(tree->levels, 2 * TREE_MAX_LEVELS); level += 2) {
		tree_label_components(tree, 0, level - 1, tree->pod);
		for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
			if (tree->level[sw] == level && joins_nothing(tree, sw, tree->pod))
				leaf[sw] = true;
	}
	measure_levels(tree, leaf);
}

static void levels_from_roots(struct tree *tree, struct arena *arena)
{
	uint32_t count = tree->graph->switch_count, *top_first = ARENA_NEW(arena, uint32_t, count);

	tree->levels = graph_levels_below_roots(tree->graph, top_first, tree->level);
	for (uint32_t i = 0; i < count; i++)
		tree->by_level[i] = top_first[count - 1 - i];
}

static bool has_tree_shape(const struct tree *tree, struct error *why_not)
{
	const struct graph *graph = tree->graph;
	uint32_t strays = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		strays += tree->level[sw] ? graph->job_hosts[sw] : 0;
	if (!graph->roots.count && strays * STRAY_SHARE > graph_loaded_hosts(graph))
		return FAIL(why_not, "switches with hosts are cabled to each other, not to spines");
	if (tree->levels > TREE_MAX_LEVELS)
		return FAIL(why_not, "it would have %u levels, and a tree has at most %u",
			    tree->levels, TREE_MAX_LEVELS);
	return true;
}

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

bool tree_recognise(struct tree *tree, struct arena *arena, const struct graph *graph,
		    struct error *why_not)
{
	bool *leaf = ARENA_NEW(arena, bool, graph->switch_count);

	*tree = (struct tree){
		.graph = graph,
		.level = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.by_level = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.pod = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};
	if (graph->roots.count) {
		levels_from_roots(tree, arena);
	} else {
		find_leaves(graph, leaf);
		measure_levels(tree, leaf);
		lower_empty_leaves(tree, leaf);
	}
	if (!has_tree_shape(tree, why_not))
		return false;
	sort_channels(tree, arena);
	find_pods(tree);
	tree->ranking = ranking_from_levels(arena, graph, tree->level, choose_pivot(tree));
	return true;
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

bool tree_is_whole(const struct tree *tree, struct error *why_not)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	uint64_t *below = ARENA_NEW(&scratch, uint64_t, graph->switch_count);
	uint64_t *reach = ARENA_NEW(&scratch, uint64_t, graph->switch_count);
	uint32_t *leaves = ARENA_NEW(&scratch, uint32_t, graph->switch_count), count = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (graph->job_hosts[sw] && !tree_count_ways(tree, sw, DOWNWARDS))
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
