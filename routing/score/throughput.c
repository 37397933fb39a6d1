/* Plays rounds of traffic in which each host sends to one other. */
#include "base/parallel.h"
#include "base/random.h"
#include "routing/score/measure.h"

#include <string.h>

enum {
	SHIFT_FLOWS = 1500 * 1000, /* in all rounds together */
	RANDOM_FLOWS = 300 * 1000,
	MIN_SHIFT_ROUNDS = 128, /* shifts differ far more from each other than permutations do */
	MIN_RANDOM_ROUNDS = 8,
	MAX_RANDOM_ROUNDS = 1000,
};

/* One thread's working memory. */
struct scratch {
	uint32_t *partner; /* by host */
	uint32_t *flows;   /* by channel */
	index_vec paths;
};

struct job {
	const struct graph *graph;
	const struct tables *tables;
	uint32_t shift_rounds, random_rounds;
	double *results; /* by round, so that the sum does not depend on threads */
};

/* Appends the channels between switches and then NO_INDEX, and counts the flow on them. A flow that
 * is lost leaves nothing but channel 0. */
static void lay_flow(const struct graph *graph, const struct tables *tables,
		     struct scratch *scratch, uint32_t sw, const struct host *to)
{
	index_vec *paths = &scratch->paths;
	uint32_t length = 0, egress;

	if (paths->capacity < paths->count + graph->switch_count + 2)
		VEC_RESERVE(paths, paths->count + graph->switch_count + 2);

	uint32_t *path = paths->items + paths->count;
	while (egress = egress_towards(graph, tables, sw, to->lid), sw = graph->channels[egress].to,
	       sw != NO_INDEX && length < graph->switch_count)
		path[length++] = egress;
	if (egress != egress_to_host(graph, to)) {
		path[0] = 0;
		length = 1;
	}
	for (uint32_t i = 0; i < length; i++)
		scratch->flows[path[i]]++;
	path[length] = NO_INDEX;
	paths->count += length + 1;
}

static double throughput(const struct graph *graph, const struct tables *tables,
			 struct scratch *scratch)
{
	const struct host *hosts = graph->hosts.items;
	double sum = 0;

	memset(scratch->flows, 0, graph->channel_count * sizeof(*scratch->flows));
	scratch->paths.count = 0;
	for (uint32_t host = 0; host < graph->hosts.count; host++)
		lay_flow(graph, tables, scratch, hosts[host].sw, &hosts[scratch->partner[host]]);

	const uint32_t *egress = scratch->paths.items;
	for (uint32_t host = 0; host < graph->hosts.count; host++, egress++) {
		float sending = graph->channels[egress_to_host(graph, &hosts[host])].rate;
		float receiving =
			graph->channels[egress_to_host(graph, &hosts[scratch->partner[host]])].rate;
		float line = MIN(sending, receiving), share = line;

		for (; *egress != NO_INDEX; egress++)
			share = MIN(share,
				    graph->channels[*egress].rate / (float)scratch->flows[*egress]);
		sum += share / line;
	}
	return sum / graph->hosts.count;
}

/* One from each of `rounds` equal ranges. Evenly spaced ones would fall in step with the leaves. */
static uint32_t pick_shift(uint32_t round, uint32_t rounds, uint32_t hosts, struct random *random)
{
	uint32_t first = (uint64_t)round * (hosts - 1) / rounds;
	uint32_t end = (uint64_t)(round + 1) * (hosts - 1) / rounds;

	return 1 + first + random_below(random, end - first);
}

static void play_rounds(void *context, struct tasks *rounds)
{
	const struct job *job = context;
	uint32_t hosts = job->graph->hosts.count;
	SCRATCH_ARENA(arena);
	struct scratch scratch = { ARENA_NEW(&arena, uint32_t, hosts),
				   ARENA_NEW(&arena, uint32_t, job->graph->channel_count) };

	FOR_EACH_TASK (round, rounds) {
		struct random random = { hash_mix(round) };
		bool shifted = round < job->shift_rounds;
		uint32_t shift = shifted ? pick_shift(round, job->shift_rounds, hosts, &random) : 0;

		for (uint32_t host = 0; host < hosts; host++)
			scratch.partner[host] = host + shift - (host + shift < hosts ? 0 : hosts);
		if (!shifted)
			random_shuffle(&random, scratch.partner, hosts);
		job->results[round] = throughput(job->graph, job->tables, &scratch);
	}
	VEC_FREE(&scratch.paths);
}

static double mean(const double *values, uint32_t count)
{
	double sum = 0;

	for (uint32_t i = 0; i < count; i++)
		sum += values[i];
	return sum / count;
}

void measure_throughput(const struct graph *graph, const struct tables *tables, struct score *score)
{
	uint32_t hosts = graph->hosts.count;
	struct job job = {
		.graph = graph,
		.tables = tables,
		.shift_rounds = MIN(MAX(SHIFT_FLOWS / hosts, MIN_SHIFT_ROUNDS), hosts - 1),
		.random_rounds =
			MIN(MAX(RANDOM_FLOWS / hosts, MIN_RANDOM_ROUNDS), MAX_RANDOM_ROUNDS),
	};

	job.results = NEW_ARRAY(double, job.shift_rounds + job.random_rounds);
	parallel_run(job.shift_rounds + job.random_rounds, play_rounds, &job);
	score->shift_throughput = mean(job.results, job.shift_rounds);
	score->random_throughput = mean(job.results + job.shift_rounds, job.random_rounds);
	free(job.results);
}
