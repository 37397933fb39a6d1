#include "routing/updown.h"

#include "base/parallel.h"
#include "routing/engine.h"

#include <math.h>
#include <string.h>

struct ways ways_create(const struct graph *graph)
{
	return (struct ways){
		.order = NEW_ARRAY(uint32_t, graph->switch_count),
		.first = NEW_ARRAY(uint32_t, graph->switch_count + 1),
		.channels = NEW_ARRAY(uint32_t, graph->channel_count),
		.distance = NEW_ARRAY(uint32_t, graph->switch_count),
	};
}

void ways_free(struct ways *ways)
{
	free(ways->order);
	free(ways->first);
	free(ways->channels);
	free(ways->distance);
}

/* A table cannot tell how a packet came in, so a switch that can descend all the way must. Returns
 * how many can. */
static uint32_t find_descents(struct ways *ways, const struct graph *graph, const uint32_t *rank)
{
	uint32_t found = 1, listed = 0;

	for (uint32_t place = 0; place < found; place++) {
		uint32_t sw = ways->order[place], distance = ways->distance[sw];

		FOR_EACH_CHANNEL(c, graph, sw)
		{
			uint32_t to = graph->channels[c].to;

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

	uint32_t found = find_descents(ways, graph, ranking->rank);
	for (uint32_t rank = 0; rank < graph->switch_count; rank++) {
		uint32_t sw = ranking->order[rank], nearest = NO_INDEX, listed = 0;

		if (ways->distance[sw] != NO_INDEX)
			continue;
		/* Only switches ahead of this one, or that descend, have a distance yet. */
		FOR_EACH_CHANNEL(c, graph, sw)
		{
			uint32_t to = graph->channels[c].to, distance = ways->distance[to];

			if (distance > nearest || distance == NO_INDEX)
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

struct balancer {
	const struct graph *graph;
	struct ways ways;
	float *cost; /* by channel: host pairs over rate */
	float *path_cost, *flow;
	uint32_t *next;
};

static void choose_cheapest_ways(struct balancer *balancer)
{
	const struct graph *graph = balancer->graph;
	const struct ways *ways = &balancer->ways;

	balancer->path_cost[ways->order[0]] = 0;
	for (uint32_t place = 1; place < graph->switch_count; place++) {
		uint32_t sw = ways->order[place], best = NO_INDEX;
		float least = INFINITY;

		for (uint32_t i = ways->first[place]; i < ways->first[place + 1]; i++) {
			uint32_t c = ways->channels[i];
			float cost = balancer->cost[c] + balancer->path_cost[graph->channels[c].to];

			if (cost < least) {
				least = cost;
				best = c;
			}
		}
		balancer->next[sw] = best;
		balancer->path_cost[sw] = least;
		balancer->flow[sw] = (float)graph->senders[sw];
	}
}

static void charge_route(struct balancer *balancer)
{
	const struct graph *graph = balancer->graph;

	for (uint32_t place = graph->switch_count; --place;) {
		uint32_t sw = balancer->ways.order[place];
		const struct channel *channel = &graph->channels[balancer->next[sw]];

		balancer->cost[balancer->next[sw]] += balancer->flow[sw] / channel->rate;
		balancer->flow[channel->to] += balancer->flow[sw];
	}
}

void updown_route_hosts(const struct graph *graph, const struct ranking *ranking, uint32_t first,
			uint32_t end, const bool *wanted)
{
	struct balancer balancer = {
		.graph = graph,
		.ways = ways_create(graph),
		.cost = NEW_ARRAY(float, graph->channel_count),
		.path_cost = NEW_ARRAY(float, graph->switch_count),
		.flow = NEW_ARRAY(float, graph->switch_count),
		.next = NEW_ARRAY(uint32_t, graph->switch_count),
	};
	uint32_t searched = NO_INDEX;

	for (uint32_t c = 0; c < graph->channel_count; c++)
		balancer.cost[c] = 1 / graph->channels[c].rate;
	for (uint32_t rank = first; rank < end; rank++) {
		const struct host *host = &graph->hosts.items[rank];

		if (wanted && !wanted[host->sw])
			continue;
		if (host->sw != searched)
			ways_find(&balancer.ways, graph, ranking, searched = host->sw);
		for (unsigned offset = 0; offset < host->lid_count; offset++) {
			choose_cheapest_ways(&balancer);
			charge_route(&balancer);
			graph_write_route(graph, host, host->lid + offset, balancer.next);
		}
	}
	ways_free(&balancer.ways);
	free(balancer.cost);
	free(balancer.path_cost);
	free(balancer.flow);
	free(balancer.next);
}

struct switch_job {
	const struct graph *graph;
	const struct ranking *ranking;
	VEC(struct host) targets; /* by LID, so that a thread keeps to its own cache lines */
};

static int by_lid(const void *a, const void *b)
{
	return COMPARE(((const struct host *)a)->lid, ((const struct host *)b)->lid);
}

/* These LIDs carry little, so they are merely scattered over their ways. */
static void route_switch_block(void *context, uint32_t block, UNUSED unsigned thread)
{
	const struct switch_job *job = context;
	const struct graph *graph = job->graph;
	struct ways ways = ways_create(graph);
	uint32_t *next = NEW_ARRAY(uint32_t, graph->switch_count);
	size_t end = MIN(job->targets.count, (block + 1) * LFT_BLOCK);

	for (size_t i = block * LFT_BLOCK; i < end; i++) {
		const struct host *target = &job->targets.items[i];

		ways_find(&ways, graph, job->ranking, target->sw);
		for (unsigned offset = 0; offset < target->lid_count; offset++) {
			for (uint32_t place = 1; place < graph->switch_count; place++) {
				uint32_t count = ways.first[place + 1] - ways.first[place];
				uint32_t pick = (target->sw + offset + place) % count;

				next[ways.order[place]] = ways.channels[ways.first[place] + pick];
			}
			graph_write_route(graph, target, target->lid + offset, next);
		}
	}
	ways_free(&ways);
	free(next);
}

void updown_route_switches(const struct graph *graph, const struct ranking *ranking)
{
	struct switch_job job = { .graph = graph, .ranking = ranking };

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const struct port *port = node_port(graph->fabric, graph_node(graph, sw), 0);
		struct host target = { .sw = sw, .lid = port->lid, .lid_count = 1 << port->lmc };

		VEC_PUSH(&job.targets, target);
	}
	for (uint32_t rank = graph_loaded_hosts(graph); rank < graph->hosts.count; rank++)
		VEC_PUSH(&job.targets, graph->hosts.items[rank]);
	VEC_SORT(&job.targets, by_lid);
	parallel_for(howmany(job.targets.count, LFT_BLOCK), route_switch_block, &job);
	VEC_FREE(&job.targets);
}

bool updown_engine(const struct graph *graph, const struct routing_options *options,
		   struct error *reason)
{
	struct ranking ranking = ranking_choose(graph);

	for (unsigned group = 0; group < HOSTS_AGGREGATION; group++) {
		updown_route_hosts(graph, &ranking, graph->first_host[group],
				   graph->first_host[group + 1], NULL);
		report_progress(options, "routing", (group + 1.0) / HOST_GROUPS);
	}
	updown_route_switches(graph, &ranking);
	if (graph->roots.count)
		error_set(reason, "up and down from the %zu roots given", graph->roots.count);
	else
		error_set(reason, "up and down from %s",
			  node_label(graph->fabric, graph_node(graph, ranking.order[0])).text);
	ranking_free(&ranking);
	return true;
}
