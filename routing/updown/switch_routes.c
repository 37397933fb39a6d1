/* Up/down routes to switches and aggregation nodes. These carry little, so any shortest legal way
 * will do, and many destinations can be searched at once, in the lanes of a vector. */
#include "base/parallel.h"
#include "routing/updown/updown.h"

enum { LANES = 64, FAR = INT16_MAX - 1 };

struct lanes {
	int16_t distance[LANES];
	int16_t port[LANES];
};

struct job {
	const struct graph *graph;
	const struct ranking *ranking;
	struct hosts_by_switch aggregation;
};

static void fill(struct lanes *lanes, int16_t distance)
{
	for (unsigned lane = 0; lane < LANES; lane++) {
		lanes->distance[lane] = distance;
		lanes->port[lane] = 0;
	}
}

static void offer(struct lanes *restrict best, const struct lanes *restrict beyond, int16_t port)
{
	for (unsigned lane = 0; lane < LANES; lane++) {
		int16_t distance = (int16_t)(beyond->distance[lane] + 1);
		int16_t known = best->distance[lane], known_port = best->port[lane];

		best->port[lane] = (int16_t)(distance < known ? port : known_port);
		best->distance[lane] = (int16_t)(distance < known ? distance : known);
	}
}

static void take_where_far(struct lanes *restrict lanes, const struct lanes *restrict other)
{
	for (unsigned lane = 0; lane < LANES; lane++) {
		int16_t distance = lanes->distance[lane], port = lanes->port[lane];
		int16_t other_distance = other->distance[lane], other_port = other->port[lane];

		lanes->port[lane] = (int16_t)(distance == FAR ? other_port : port);
		lanes->distance[lane] = (int16_t)(distance == FAR ? other_distance : distance);
	}
}

/* Gives a way to the lanes of a switch that have none yet. Which channel is offered first, and so
 * wins ties, varies with the batch. */
static void extend(const struct job *job, struct lanes *lanes, uint32_t sw, uint32_t batch,
		   bool upwards)
{
	const struct graph *graph = job->graph;
	uint32_t first = graph->first_channel[sw], count = graph->first_channel[sw + 1] - first;
	uint32_t slot = count ? (sw + batch) % count : 0;
	struct lanes best;

	fill(&best, FAR);
	for (uint32_t i = 0; i < count; i++, slot = slot + 1 < count ? slot + 1 : 0) {
		const struct channel *channel = &graph->channels[first + slot];

		if ((job->ranking->rank[channel->to] < job->ranking->rank[sw]) == upwards &&
		    !job->ranking->spur[first + slot])
			offer(&best, &lanes[channel->to], channel->port);
	}
	take_where_far(&lanes[sw], &best);
}

static void write_lane(const struct graph *graph, const struct lanes *lanes,
		       const struct host *target)
{
	for (unsigned lid = target->lid; lid < target->lid + target->lid_count; lid++) {
		for (uint32_t sw = 0; sw < graph->switch_count; sw++)
			graph_row(graph, sw)[lid] = lanes[sw].port[target->sw % LANES];
		graph_row(graph, target->sw)[lid] = target->port;
	}
}

/* `lanes` is by switch. */
static void route_batch(const struct job *job, struct lanes *lanes, uint32_t batch)
{
	const struct graph *graph = job->graph;
	uint32_t count = graph->switch_count, end = MIN(count, (batch + 1) * LANES);

	for (uint32_t sw = 0; sw < count; sw++)
		fill(&lanes[sw], FAR);
	for (uint32_t sw = batch * LANES; sw < end; sw++)
		lanes[sw].distance[sw % LANES] = 0;
	for (uint32_t rank = count; rank--;)
		extend(job, lanes, job->ranking->order[rank], batch, false);
	for (uint32_t rank = 0; rank < count; rank++)
		extend(job, lanes, job->ranking->order[rank], batch, true);

	for (uint32_t sw = batch * LANES; sw < end; sw++) {
		struct host own = graph_own_lids(graph, sw);

		write_lane(graph, lanes, &own);
		for (uint32_t i = job->aggregation.first[sw]; i < job->aggregation.first[sw + 1];
		     i++)
			write_lane(graph, lanes, &graph->hosts.items[job->aggregation.ranks[i]]);
	}
}

static void route_batches(void *context, struct tasks *batches)
{
	const struct job *job = context;
	SCRATCH struct lanes *lanes = NEW_ARRAY(struct lanes, job->graph->switch_count);

	FOR_EACH_TASK (batch, batches)
		route_batch(job, lanes, batch);
}

void updown_route_switches(const struct graph *graph, const struct ranking *ranking)
{
	SCRATCH_ARENA(scratch);
	struct job job = { graph, ranking,
			   hosts_by_switch(&scratch, graph, graph_loaded_hosts(graph),
					   graph->hosts.count) };

	parallel_run(howmany(graph->switch_count, LANES), route_batches, &job);
}
