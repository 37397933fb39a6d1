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
	struct arena arena;
};

struct job {
	const struct graph *graph;
	const struct tables *tables;
	struct host *hosts; /* switch by switch */
	struct scratch scratch[PARALLEL_MAX_THREADS];
};

static struct scratch *scratch_of(struct job *job, unsigned thread)
{
	struct scratch *scratch = &job->scratch[thread];
	struct arena *arena = &scratch->arena;
	uint32_t switches = job->graph->switch_count;

	if (!scratch->tile) {
		scratch->tile = ARENA_NEW(arena, uint32_t, switches * HOSTS_PER_TILE);
		scratch->pairs = ARENA_NEW(arena, uint64_t, job->graph->channel_count);
		scratch->stops = ARENA_NEW(arena, struct stop, switches);
		scratch->distance = ARENA_NEW(arena, uint32_t, switches);
		scratch->queue = ARENA_NEW(arena, uint32_t, switches);
		scratch->arriving = ARENA_NEW(arena, uint32_t, switches);
	}
	return scratch;
}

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
static void load_tile(void *context, uint32_t tile, unsigned thread)
{
	struct job *job = context;
	const struct graph *graph = job->graph;
	struct scratch *scratch = scratch_of(job, thread);
	const struct host *hosts = job->hosts + tile * HOSTS_PER_TILE;
	uint32_t count = MIN(HOSTS_PER_TILE, graph->hosts.count - tile * HOSTS_PER_TILE);
	uint32_t switches = graph->switch_count;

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

static int by_switch(const void *left, const void *right)
{
	const struct host *a = left, *b = right;

	return COMPARE(a->sw, b->sw);
}

static void find_busiest(const struct graph *graph, const uint64_t *pairs, struct score *score)
{
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		FOR_EACH_PORT (port, graph->fabric, switch_node(graph->fabric, sw)) {
			struct link_load load = { port_index(graph->fabric, port),
						  pairs[graph->first_channel[sw] + port->number] };

			if (load.pairs)
				offer_busiest(score, load);
		}
}

void measure_loads(const struct graph *graph, const struct tables *tables, struct score *score)
{
	struct job job = { graph, tables,
			   xmemdup(graph->hosts.items, graph->hosts.count * sizeof(struct host)) };
	struct scratch *total = scratch_of(&job, 0);

	qsort(job.hosts, graph->hosts.count, sizeof(*job.hosts), by_switch);
	parallel_for(howmany(graph->hosts.count, HOSTS_PER_TILE), load_tile, &job);
	for (unsigned thread = 1; thread < PARALLEL_MAX_THREADS; thread++) {
		struct scratch *part = &job.scratch[thread];

		total->taken += part->taken;
		total->shortest += part->shortest;
		total->lost += part->lost;
		for (uint32_t egress = 0; part->pairs && egress < graph->channel_count; egress++)
			total->pairs[egress] += part->pairs[egress];
		arena_free(&part->arena);
	}
	score->lost_pairs = total->lost;
	if (total->shortest)
		score->stretch = (double)total->taken / (double)total->shortest;
	find_busiest(graph, total->pairs, score);
	arena_free(&total->arena);
	free(job.hosts);
}
