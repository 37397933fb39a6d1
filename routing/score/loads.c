/* Sends from every host to every other, for the stretch and the busiest links. Routes to one host
 * merge, so each switch is visited once for each destination. */
#include "base/parallel.h"
#include "routing/score/measure.h"

#include <string.h>

enum { HOSTS_PER_TILE = 64 };
enum { HOPS_UNKNOWN, HOPS_LOST, HOPS_NONE }; /* then one more for each cable */

/* What is known of one switch's route to the destination in hand. */
struct stop {
	uint32_t hops, passing;
};

/* One thread's working memory and sums. */
struct scratch {
	uint32_t *tile;	 /* by host of the tile and switch: a channel */
	uint64_t *pairs; /* by channel */
	struct stop *stops;
	uint32_t *distance, *queue; /* by switch */
	uint32_t *arriving;	    /* switches, each after the one that it sends to */
	uint32_t arriving_count;
	uint64_t taken, shortest, lost;
};

struct job {
	const struct graph *graph;
	const struct tables *tables;
	const uint32_t *ranks; /* of the hosts, switch by switch */
	struct scratch total;
};

/* Finds the hops of every switch on the route from `sw`. */
static void trace_route(const struct graph *graph, struct scratch *scratch,
			const uint32_t *egresses, uint32_t sw)
{
	struct stop *stops = scratch->stops;
	uint32_t depth = 0;

	while (sw != NO_INDEX && stops[sw].hops == HOPS_UNKNOWN) {
		stops[sw].hops = HOPS_LOST;
		scratch->queue[depth++] = sw;
		sw = graph->channels[egresses[sw]].to;
	}
	if (sw == NO_INDEX || stops[sw].hops == HOPS_LOST)
		return;
	for (uint32_t hops = stops[sw].hops; depth--;) {
		sw = scratch->queue[depth];
		stops[sw] = (struct stop){ ++hops, graph->job_hosts[sw] };
		scratch->arriving[scratch->arriving_count++] = sw;
	}
}

/* Paths count the two hosts' own cables too. */
static void load_destination(const struct graph *graph, struct scratch *scratch,
			     const uint32_t *egresses, const struct host *to)
{
	struct stop *stops = memset(scratch->stops, 0, graph->switch_count * sizeof(*stops));

	stops[to->sw].hops = egresses[to->sw] == egress_to_host(graph, to) ? HOPS_NONE : HOPS_LOST;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		uint64_t senders = graph->job_hosts[sw] - (sw == to->sw);

		if (!senders)
			continue;
		trace_route(graph, scratch, egresses, sw);
		if (stops[sw].hops == HOPS_LOST) {
			scratch->lost += senders;
			continue;
		}
		scratch->taken += senders * (stops[sw].hops - HOPS_NONE + 2);
		scratch->shortest += senders * (scratch->distance[sw] + 2);
	}
	while (scratch->arriving_count) {
		uint32_t sw = scratch->arriving[--scratch->arriving_count];

		scratch->pairs[egresses[sw]] += stops[sw].passing;
		stops[graph->channels[egresses[sw]].to].passing += stops[sw].passing;
	}
}

/* Reading the tables down one column would miss the cache at every switch. */
static void load_tile(const struct job *job, struct scratch *scratch, uint32_t tile)
{
	const struct graph *graph = job->graph;
	uint32_t count = MIN(HOSTS_PER_TILE, graph->hosts.count - tile * HOSTS_PER_TILE);
	uint32_t switches = graph->switch_count;
	struct host hosts[HOSTS_PER_TILE];

	for (uint32_t i = 0; i < count; i++)
		hosts[i] = graph->hosts.items[job->ranks[tile * HOSTS_PER_TILE + i]];
	for (uint32_t sw = 0; sw < switches; sw++)
		for (uint32_t i = 0; i < count; i++)
			scratch->tile[i * switches + sw] =
				egress_towards(graph, job->tables, sw, hosts[i].lid);
	for (uint32_t i = 0; i < count; i++) {
		if (!i || hosts[i].sw != hosts[i - 1].sw) {
			scratch->queue[0] = hosts[i].sw;
			graph_search(graph, scratch->queue, 1, scratch->distance);
		}
		load_destination(graph, scratch, scratch->tile + i * switches, &hosts[i]);
	}
}

static void load_tiles(void *context, struct tasks *tiles)
{
	struct job *job = context;
	uint32_t switches = job->graph->switch_count;
	SCRATCH_ARENA(arena);
	struct scratch scratch = {
		.tile = ARENA_NEW(&arena, uint32_t, switches * HOSTS_PER_TILE),
		.pairs = ARENA_NEW(&arena, uint64_t, job->graph->channel_count),
		.stops = ARENA_NEW(&arena, struct stop, switches),
		.distance = ARENA_NEW(&arena, uint32_t, switches),
		.queue = ARENA_NEW(&arena, uint32_t, switches),
		.arriving = ARENA_NEW(&arena, uint32_t, switches),
	};

	FOR_EACH_TASK (tile, tiles)
		load_tile(job, &scratch, tile);
	tasks_serialize(tiles);
	job->total.taken += scratch.taken;
	job->total.shortest += scratch.shortest;
	job->total.lost += scratch.lost;
	for (uint32_t c = 0; c < job->graph->channel_count; c++)
		job->total.pairs[c] += scratch.pairs[c];
}

static void offer_busiest(struct score *score, struct link_load load)
{
	unsigned place = score->busiest_count;

	for (; place && score->busiest[place - 1].pairs < load.pairs; place--)
		if (place < SCORE_BUSIEST_LINKS)
			score->busiest[place] = score->busiest[place - 1];
	if (place < SCORE_BUSIEST_LINKS)
		score->busiest[place] = load;
	score->busiest_count = MIN(score->busiest_count + 1, SCORE_BUSIEST_LINKS);
}

void measure_loads(const struct graph *graph, const struct tables *tables, struct score *score)
{
	SCRATCH_ARENA(arena);
	struct job job = { graph, tables,
			   hosts_by_switch(&arena, graph, 0, graph->hosts.count).ranks,
			   .total.pairs = ARENA_NEW(&arena, uint64_t, graph->channel_count) };

	parallel_run(howmany(graph->hosts.count, HOSTS_PER_TILE), load_tiles, &job);
	score->lost_pairs = job.total.lost;
	if (job.total.shortest)
		score->stretch = (double)job.total.taken / (double)job.total.shortest;
	for (uint32_t c = 0; c < graph->channel_count; c++) {
		const struct channel *channel = &graph->channels[c];
		uint32_t port = graph_node(graph, channel->from)->first_port + channel->port;

		if (job.total.pairs[c])
			offer_busiest(score, (struct link_load){ port, job.total.pairs[c] });
	}
}
