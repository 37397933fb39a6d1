#include "routing/updown/updown.h"

#include <math.h>
#include <string.h>

struct ways ways_create(struct arena *arena, const struct graph *graph)
{
	return (struct ways){
		.order = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.first = ARENA_NEW(arena, uint32_t, graph->switch_count + 1),
		.channels = ARENA_NEW(arena, uint32_t, graph->channel_count),
		.distance = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};
}

/* A table cannot tell how a packet came in, so a switch that can descend all the way must. Returns
 * how many can. */
static uint32_t find_descents(struct ways *ways, const struct graph *graph,
			      const struct ranking *ranking)
{
	const uint32_t *rank = ranking->rank;
	uint32_t found = 1, listed = 0;

	for (uint32_t place = 0; place < found; place++) {
		uint32_t sw = ways->order[place], distance = ways->distance[sw];

		FOR_EACH_CHANNEL (c, graph, sw) {
			uint32_t to = graph->channels[c].to;

			if (ranking->spur[c])
				continue;
			if (rank[to] > rank[sw] && distance && ways->distance[to] == distance - 1) {
				ways->channels[listed++] = c;
			} else if (rank[to] < rank[sw] && ways->distance[to] == NO_INDEX) {
				ways->distance[to] = distance + 1;
				ways->order[found++] = to;
			}
		}
		ways->first[place + 1] = listed;
	}
	return found;
}

void ways_find(struct ways *ways, const struct graph *graph, const struct ranking *ranking,
	       uint32_t destination)
{
	memset(ways->distance, 0xff, graph->switch_count * sizeof(*ways->distance));
	ways->distance[ways->order[0] = destination] = 0;

	uint32_t found = find_descents(ways, graph, ranking);
	for (uint32_t rank = 0; rank < graph->switch_count; rank++) {
		uint32_t sw = ranking->order[rank], nearest = NO_INDEX, listed = 0;

		if (ways->distance[sw] != NO_INDEX)
			continue;
		/* Only switches ahead of this one, or that descend, have a distance yet. */
		FOR_EACH_CHANNEL (c, graph, sw) {
			uint32_t to = graph->channels[c].to, distance = ways->distance[to];

			if (distance > nearest || distance == NO_INDEX || ranking->spur[c])
				continue;
			if (distance < nearest)
				listed = ways->first[found];
			nearest = distance;
			ways->channels[listed++] = c;
		}
		ways->distance[sw] = nearest + 1;
		ways->order[found++] = sw;
		ways->first[found] = listed;
	}
}

struct spreader {
	const struct graph *graph;
	struct ways ways;
	float *cost; /* by channel: host pairs over rate */
	float *path_cost, *flow;
	uint32_t *next;
};

static void choose_cheapest_ways(struct spreader *spreader)
{
	const struct graph *graph = spreader->graph;
	const struct ways *ways = &spreader->ways;

	spreader->path_cost[ways->order[0]] = 0;
	for (uint32_t place = 1; place < graph->switch_count; place++) {
		uint32_t sw = ways->order[place], best = NO_INDEX;
		float least = INFINITY;

		for (uint32_t i = ways->first[place]; i < ways->first[place + 1]; i++) {
			uint32_t c = ways->channels[i];
			float cost = spreader->cost[c] + spreader->path_cost[graph->channels[c].to];

			if (cost < least) {
				least = cost;
				best = c;
			}
		}
		spreader->next[sw] = best;
		spreader->path_cost[sw] = least;
		spreader->flow[sw] = (float)graph->job_hosts[sw];
	}
}

static void charge_route(struct spreader *spreader)
{
	const struct graph *graph = spreader->graph;

	for (uint32_t place = graph->switch_count; --place;) {
		uint32_t sw = spreader->ways.order[place];
		const struct channel *channel = &graph->channels[spreader->next[sw]];

		spreader->cost[spreader->next[sw]] += spreader->flow[sw] / channel->rate;
		spreader->flow[channel->to] += spreader->flow[sw];
	}
}

static void route_hosts(const struct graph *graph, const struct ranking *ranking, uint32_t first,
			uint32_t end)
{
	SCRATCH_ARENA(scratch);
	struct spreader spreader = {
		.graph = graph,
		.ways = ways_create(&scratch, graph),
		.cost = ARENA_NEW(&scratch, float, graph->channel_count),
		.path_cost = ARENA_NEW(&scratch, float, graph->switch_count),
		.flow = ARENA_NEW(&scratch, float, graph->switch_count),
		.next = ARENA_NEW(&scratch, uint32_t, graph->switch_count),
	};
	uint32_t searched = NO_INDEX;

	/* A head start of what one route may add, or an idle slow channel would look cheap. */
	for (uint32_t c = 0; c < graph->channel_count; c++)
		spreader.cost[c] = (float)graph_loaded_hosts(graph) / graph->channels[c].rate;
	for (uint32_t rank = first; rank < end; rank++) {
		const struct host *host = &graph->hosts.items[rank];

		if (host->sw != searched)
			ways_find(&spreader.ways, graph, ranking, searched = host->sw);
		for (unsigned offset = 0; offset < host->lid_count; offset++) {
			choose_cheapest_ways(&spreader);
			charge_route(&spreader);
			graph_write_route(graph, host, host->lid + offset, spreader.next);
		}
	}
}

void updown_route(const struct graph *graph, const struct ranking *ranking)
{
	for (unsigned group = 0; group < HOSTS_AGGREGATION; group++)
		route_hosts(graph, ranking, graph->first_host[group], graph->first_host[group + 1]);
	updown_route_switches(graph, ranking);
}

static bool route(const struct graph *graph, const struct routing_options *options,
		  struct error *reason)
{
	SCRATCH_ARENA(scratch);
	struct ranking ranking = ranking_choose(&scratch, graph);

	report_progress(options, "routing", 0);
	updown_route(graph, &ranking);
	if (graph->roots.count)
		error_set(reason, "up and down from the %zu roots given", graph->roots.count);
	else
		error_set(reason, "up and down from %s",
			  node_label(graph->fabric, graph_node(graph, ranking.order[0])).text);
	return true;
}

const struct engine updown_engine = { "updown", route };
