/* Rankings for up/down routing. */
#include "routing/updown/updown.h"

#include <math.h>

enum {
	MAX_ROOT_TRIALS = 24,
	SAMPLED_DESTINATIONS = 64,
	TRIAL_WORK = 30 * 1000 * 1000, /* channels looked at, over all trials */
};

static struct ranking ranking_create(struct arena *arena, const struct graph *graph)
{
	return (struct ranking){
		.order = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.rank = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.spur = ARENA_NEW(arena, bool, graph->channel_count),
	};
}

/* Breadth-first from one switch. */
static struct ranking ranking_from_root(struct arena *arena, const struct graph *graph,
					uint32_t root)
{
	struct ranking ranking = ranking_create(arena, graph);

	ranking.order[0] = root;
	graph_search(graph, ranking.order, 1, ranking.rank);
	for (uint32_t place = 0; place < graph->switch_count; place++)
		ranking.rank[ranking.order[place]] = place;
	return ranking;
}

/* The highest switch that touches the ranked ones and is not ranked itself. */
static uint32_t highest_waiting(index_vec *waiting, uint32_t levels, const uint32_t *rank)
{
	for (uint32_t level = levels; level--;)
		while (waiting[level].count) {
			uint32_t sw = waiting[level].items[--waiting[level].count];

			if (rank[sw] == NO_INDEX)
				return sw;
		}
	return NO_INDEX;
}

/* If two parents of the pivot both came before a parent that they share, no route could turn there
 * from one to the other. That would close a director's spines to some of its boards. So the pivot
 * leads to one of them only, and its cables to the others are spurs. */
static void find_spurs(const struct graph *graph, const uint32_t *level, uint32_t pivot, bool *spur)
{
	SCRATCH uint32_t *reached_by = NEW_ARRAY(uint32_t, graph->switch_count); /* plus 1 */

	FOR_EACH_CHANNEL (c, graph, pivot) {
		uint32_t parent = graph->channels[c].to;

		if (level[parent] <= level[pivot])
			continue;
		FOR_EACH_LINK (link, graph, parent)
			spur[c] |= reached_by[link->to] && reached_by[link->to] != parent + 1;
		spur[graph->channels[c].reverse] = spur[c];
		FOR_EACH_LINK (link, graph, parent)
			if (!spur[c] && level[link->to] > level[parent])
				reached_by[link->to] = parent + 1;
	}
}

/* A turn is illegal only at a switch that stands behind both of its neighbours. Higher switches
 * go first, so most have nothing ahead of them but their parents, and no route of a tree turns
 * between two parents. A switch that can only be reached from below follows that child at once,
 * before any other child. */
struct ranking ranking_from_levels(struct arena *arena, const struct graph *graph,
				   const uint32_t *level, uint32_t pivot, bool with_spurs)
{
	struct ranking ranking = ranking_create(arena, graph);
	uint32_t levels = 0, ranked = 0, visited = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		levels = MAX(levels, level[sw] + 1);
		ranking.rank[sw] = NO_INDEX;
	}

	if (with_spurs)
		find_spurs(graph, level, pivot, ranking.spur);

	SCRATCH index_vec *waiting = NEW_ARRAY(index_vec, levels);
	for (uint32_t sw = pivot; sw != NO_INDEX;
	     sw = highest_waiting(waiting, levels, ranking.rank)) {
		ranking.order[ranking.rank[sw] = ranked++] = sw;
		for (; visited < ranked; visited++)
			FOR_EACH_CHANNEL (c, graph, ranking.order[visited]) {
				uint32_t to = graph->channels[c].to;

				if (ranking.rank[to] != NO_INDEX || ranking.spur[c])
					continue;
				if (level[to] > level[ranking.order[visited]])
					ranking.order[ranking.rank[to] = ranked++] = to;
				else
					VEC_PUSH(&waiting[level[to]], to);
			}
	}
	while (levels--)
		VEC_FREE(&waiting[levels]);
	return ranking;
}

/* Adds the load of every host sending to one switch, split evenly over the ways. */
static void spread_load(const struct graph *graph, const struct ways *ways, float *flow,
			float *load)
{
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		flow[sw] = (float)graph->job_hosts[sw];
	for (uint32_t place = graph->switch_count; --place;) {
		uint32_t first = ways->first[place], end = ways->first[place + 1];
		float share = flow[ways->order[place]] / (float)(end - first);

		for (uint32_t i = first; i < end; i++) {
			load[ways->channels[i]] += share;
			flow[graph->channels[ways->channels[i]].to] += share;
		}
	}
}

/* Lower is better: the sum of squared loads, for a sample of the hosts. */
static double crowding(const struct graph *graph, const struct ranking *ranking)
{
	SCRATCH_ARENA(scratch);
	uint32_t hosts = graph_loaded_hosts(graph), samples = MIN(hosts, SAMPLED_DESTINATIONS);
	float *flow = ARENA_NEW(&scratch, float, graph->switch_count);
	float *load = ARENA_NEW(&scratch, float, graph->channel_count);
	struct ways ways = ways_create(&scratch, graph);
	double sum = 0;

	for (uint32_t i = 0; i < samples; i++) {
		ways_find(&ways, graph, ranking, graph->hosts.items[i * hosts / samples].sw);
		spread_load(graph, &ways, flow, load);
	}
	for (uint32_t c = 0; c < graph->channel_count; c++)
		sum += (double)load[c] * load[c] / graph->channels[c].rate;
	return sum;
}

/* Candidates alternate between the switches of hosts, which suit trees, and any switch. */
static uint32_t candidate_root(const struct graph *graph, uint32_t trial, uint32_t trials)
{
	uint32_t hosts = graph_loaded_hosts(graph);

	if (graph->roots.count == 1)
		return graph->roots.items[0];
	if (hosts && (trial % 2 == 0 || graph->roots.count))
		return graph->hosts.items[trial * hosts / trials].sw;
	return trial * graph->switch_count / trials;
}

struct ranking ranking_choose(struct arena *arena, const struct graph *graph)
{
	uint32_t affordable = TRIAL_WORK / SAMPLED_DESTINATIONS / (graph->channel_count + 1);
	uint32_t trials = MIN(MAX(affordable, 2), MAX_ROOT_TRIALS);
	uint32_t *level = ARENA_NEW(arena, uint32_t, graph->switch_count);
	struct ranking best = { 0 };
	double least = INFINITY;

	if (graph->roots.count)
		graph_levels_below_roots(graph, ARENA_NEW(arena, uint32_t, graph->switch_count),
					 level);
	for (uint32_t trial = 0; trial < trials; trial++) {
		uint32_t root = candidate_root(graph, trial, trials);
		struct ranking ranking =
			graph->roots.count ? ranking_from_levels(arena, graph, level, root, false)
					   : ranking_from_root(arena, graph, root);
		double found = crowding(graph, &ranking);

		if (found < least) {
			best = ranking;
			least = found;
		}
	}
	return best;
}
