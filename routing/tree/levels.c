/* Finds the levels of a tree from where the hosts are, with no list of roots.
 *
 * A level is at first the distance from the leaves. That puts a switch with nothing below it, such
 * as an empty leaf or a director's spare board, above its own parents. There it would pass for a
 * top switch and join planes that are really apart, so it is moved down. */
#include "fabric/components.h"
#include "routing/tree/tree.h"

enum {
	LEAF_SHARE = 4, /* a leaf has over a quarter as many hosts as the fullest switch */
	MAX_LOWERINGS = 4,
};

/* Of likeness; see struct kinship. */
#define TWINS 0.5f
#define LESS_ALIKE 0.8f

/* Of two neighbours with hosts, the one with fewer is a spine. */
static void find_leaves(const struct graph *graph, const uint32_t *hosts, bool *leaf)
{
	SCRATCH uint32_t *order = index_sequence(graph->switch_count);
	SCRATCH uint32_t *emptiness = NEW_ARRAY(uint32_t, graph->switch_count);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		emptiness[sw] = ~hosts[sw];
	index_sort(order, graph->switch_count, emptiness);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t sw = order[i];

		leaf[sw] = !i || hosts[sw] * LEAF_SHARE > hosts[order[0]];
		FOR_EACH_CHANNEL (c, graph, sw)
			leaf[sw] &= !leaf[graph->channels[c].to];
	}
}

/* `lowered` has the level of each switch that was moved down but is no leaf, and otherwise 0. */
static void measure_levels(struct tree *tree, const bool *leaf, const uint32_t *lowered)
{
	const struct graph *graph = tree->graph;
	uint32_t count = 0;
	bool moved = false;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (leaf[sw])
			tree->by_level[count++] = sw;
	graph_search(graph, tree->by_level, count, tree->level);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (lowered[sw] && lowered[sw] < tree->level[sw]) {
			tree->level[sw] = lowered[sw];
			moved = true;
		}
	if (moved)
		index_sort(tree->by_level, graph->switch_count, tree->level);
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

/* Whether all of a switch's cables lead down, into one pod or to switches that were moved down. */
static bool joins_nothing(const struct tree *tree, uint32_t sw, const uint32_t *lowered)
{
	uint32_t first = NO_INDEX;

	FOR_EACH_LINK (link, tree->graph, sw) {
		uint32_t pod = tree->pod[link->to];

		if (pod == NO_INDEX || (!lowered[link->to] && first != NO_INDEX && pod != first))
			return false;
		if (!lowered[link->to])
			first = pod;
	}
	return true;
}

/* Lists a switch's neighbours on one level, each once. `listed` is by switch, and all false before
 * and after. */
static uint32_t list_neighbours(const struct tree *tree, uint32_t sw, uint32_t level, bool *listed,
				uint32_t *list)
{
	uint32_t count = 0;

	FOR_EACH_LINK (link, tree->graph, sw)
		if (tree->level[link->to] == level && !listed[link->to])
			listed[list[count++] = link->to] = true;
	for (uint32_t i = 0; i < count; i++)
		listed[list[i]] = false;
	return count;
}

/* Compares a switch with those of one level that share a neighbour with it on the level below its
 * own. Two are as alike as their neighbours there: 1 if all are the same, and 0 if only one is. */
struct kinship {
	float likeness; /* the mean, in which those that share most count most */
	float twins;	/* the share of the neighbours' cables to that level that lead to twins */
};

static struct kinship kinship(const struct tree *tree, uint32_t sw, uint32_t level, bool *listed)
{
	uint32_t between = tree->level[sw] - 1, own[MAX_PORTS], others[MAX_PORTS];
	uint32_t own_count = list_neighbours(tree, sw, between, listed, own);
	float sum = 0, weights = 0, to_twins = 0, to_all = 0;
	SCRATCH_MAP(shared);
	SCRATCH_MAP(cables);

	for (uint32_t i = 0; i < own_count; i++) {
		for (uint32_t n = list_neighbours(tree, own[i], level, listed, others); n--;)
			map_count(&shared, others[n]);
		FOR_EACH_LINK (link, tree->graph, own[i])
			map_count(&cables, link->to);
	}
	MAP_FOREACH (other, &shared) {
		uint32_t count = list_neighbours(tree, other->key, between, listed, others);
		float common = (float)other->value, either = (float)(own_count + count) - common;
		float likeness = (common - 1) / MAX(either - 1, 1);
		float weight = other->key == sw ? 0 : common * common;

		sum += weight * likeness;
		weights += weight;
		to_twins += likeness >= TWINS ? (float)map_get(&cables, other->key) : 0;
		to_all += (float)map_get(&cables, other->key);
	}
	return (struct kinship){ sum / MAX(weights, 1), to_twins / MAX(to_all, 1) };
}

/* Edge switches that are cabled across a director's boards make them all one pod, so its spines
 * seem to join nothing. But they are cabled like each other, and unlike the edges. Higher up, that
 * is also true of the leaves of an empty pod. */
static bool is_director_spine(const struct tree *tree, uint32_t sw, const uint32_t *lowered,
			      bool *listed)
{
	struct kinship peers = kinship(tree, sw, tree->level[sw], listed);

	if (tree->level[sw] > 3 || peers.likeness < TWINS || peers.twins < 0.5f)
		return false;
	/* A board without edges hangs from it. */
	FOR_EACH_LINK (link, tree->graph, sw)
		if (lowered[link->to])
			return true;
	return kinship(tree, sw, tree->level[sw] - 2, listed).likeness <
	       LESS_ALIKE * peers.likeness;
}

/* Marks the switches to move down from every other level, from `first` on. Returns whether there
 * are any. */
static bool find_misplaced(struct tree *tree, uint32_t first, bool *leaf, uint32_t *lowered)
{
	SCRATCH bool *listed = NEW_ARRAY(bool, tree->graph->switch_count);
	bool found = false;

	for (uint32_t level = first; level < MIN(tree->levels, 2 * TREE_MAX_LEVELS); level += 2) {
		tree_label_components(tree, 0, level - 1, tree->pod);
		for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++) {
			if (tree->level[sw] != level || !joins_nothing(tree, sw, lowered) ||
			    is_director_spine(tree, sw, lowered, listed))
				continue;
			/* Some may be spare boards, of directors that stand above pods. */
			if (level % 2 ||
			    (level > 2 && kinship(tree, sw, level - 2, listed).likeness >= TWINS))
				lowered[sw] = level - 2;
			else
				leaf[sw] = true;
			found = true;
		}
	}
	return found;
}

void tree_levels_from_hosts(struct tree *tree, const uint32_t *hosts)
{
	SCRATCH bool *leaf = NEW_ARRAY(bool, tree->graph->switch_count);
	SCRATCH uint32_t *lowered = NEW_ARRAY(uint32_t, tree->graph->switch_count);

	find_leaves(tree->graph, hosts, leaf);
	measure_levels(tree, leaf, lowered);
	/* Leaves first, since they take their parents down with them. */
	for (unsigned round = 0; round < MAX_LOWERINGS; round++) {
		if (!find_misplaced(tree, 2, leaf, lowered) &&
		    !find_misplaced(tree, 3, leaf, lowered))
			break;
		measure_levels(tree, leaf, lowered);
	}
}

void tree_levels_from_roots(struct tree *tree)
{
	uint32_t count = tree->graph->switch_count;
	SCRATCH uint32_t *top_first = NEW_ARRAY(uint32_t, count);

	tree->levels = graph_levels_below_roots(tree->graph, top_first, tree->level);
	for (uint32_t i = 0; i < count; i++)
		tree->by_level[i] = top_first[count - 1 - i];
}
