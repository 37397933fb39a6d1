#include "routing/score.h"

#include "base/parallel.h"
#include "base/random.h"
#include "routing/hosts.h"

#include <string.h>

enum {
	FLOW_BUDGET = 1500 * 1000, /* for each of the two throughputs */
	MIN_RANDOM_ROUNDS = 16,
	MIN_SHIFT_ROUNDS = 200, /* shifts differ far more from each other than permutations do */
	MAX_RANDOM_ROUNDS = 1000,
	LIDS_PER_PIECE = 256,
};

/* An exit is a port of a switch. */
struct exit {
	uint32_t leads_to; /* a switch, or NO_INDEX */
	float rate;
};

struct end {
	uint32_t sw, exit;
	uint16_t lid;
};

/* One thread's working memory. */
struct scratch {
	uint32_t *partner;		   /* by host */
	index_vec paths;		   /* each flow's exits, up to the one that delivers it */
	uint32_t *flows;		   /* by exit */
	uint64_t *pairs;		   /* by exit */
	uint32_t *distance, *queue, *hops; /* by switch */
	uint32_t *passing;		   /* by switch */
	uint64_t taken, shortest, lost;
};

struct scorer {
	const struct fabric *fabric;
	const struct tables *tables;
	uint32_t switch_count, exit_count, host_count;
	uint32_t *first_exit; /* by switch, and one past the last */
	uint32_t *senders;    /* by switch */
	struct exit *exits;
	struct end *hosts;
	uint32_t shift_rounds, random_rounds;
	double *results; /* by round, so that the sum does not depend on threads */
	struct scratch scratch[PARALLEL_MAX_THREADS];
};

static void index_exits(struct scorer *scorer)
{
	const struct fabric *fabric = scorer->fabric;

	scorer->first_exit = NEW_ARRAY(uint32_t, scorer->switch_count + 1);
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		scorer->exit_count += switch_node(fabric, sw)->port_count + 1;
		scorer->first_exit[sw + 1] = scorer->exit_count;
	}
	scorer->exits = NEW_ARRAY(struct exit, scorer->exit_count);
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		struct exit *exits = &scorer->exits[scorer->first_exit[sw]];

		exits[0].leads_to = NO_INDEX;
		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
			exits[port->number] =
				(struct exit){ port_peer_switch(fabric, port), port_gbps(port) };
	}
}

static void index_hosts(struct scorer *scorer, const struct routing_options *options)
{
	const struct fabric *fabric = scorer->fabric;
	struct ranked_hosts ranked = rank_hosts(fabric, options);

	scorer->host_count = ranked.first[HOSTS_COMPUTE + 1];
	scorer->hosts = NEW_ARRAY(struct end, scorer->host_count);
	scorer->senders = NEW_ARRAY(uint32_t, scorer->switch_count);
	for (uint32_t rank = 0; rank < scorer->host_count; rank++) {
		const struct port *port = fabric_port(fabric, ranked.ports.items[rank]);
		uint32_t sw = port_peer_switch(fabric, port);

		scorer->hosts[rank] =
			(struct end){ sw, scorer->first_exit[sw] + port_peer(fabric, port)->number,
				      port->lid };
		scorer->senders[sw]++;
	}
	VEC_FREE(&ranked.ports);
}

static struct scratch *scratch_of(struct scorer *scorer, unsigned thread)
{
	struct scratch *scratch = &scorer->scratch[thread];

	if (!scratch->partner)
		*scratch = (struct scratch){
			.partner = NEW_ARRAY(uint32_t, scorer->host_count),
			.flows = NEW_ARRAY(uint32_t, scorer->exit_count),
			.pairs = NEW_ARRAY(uint64_t, scorer->exit_count),
			.distance = NEW_ARRAY(uint32_t, scorer->switch_count),
			.queue = NEW_ARRAY(uint32_t, scorer->switch_count),
			.hops = NEW_ARRAY(uint32_t, scorer->switch_count),
			.passing = NEW_ARRAY(uint32_t, scorer->switch_count),
		};
	return scratch;
}

/* Port 0, which leads nowhere, stands for a missing route. */
static uint32_t exit_towards(const struct scorer *scorer, uint32_t sw, unsigned lid)
{
	uint32_t exit = scorer->first_exit[sw] + tables_port(scorer->tables, sw, lid);

	return exit < scorer->first_exit[sw + 1] ? exit : scorer->first_exit[sw];
}

/* Appends the exits between switches and then NO_INDEX, and counts the flow on them. A flow that
 * is lost leaves nothing but exit 0. */
static void lay_flow(const struct scorer *scorer, struct scratch *scratch, uint32_t sw,
		     const struct end *to)
{
	index_vec *paths = &scratch->paths;
	uint32_t length = 0, exit;

	if (paths->capacity < paths->count + scorer->switch_count + 2)
		VEC_RESERVE(paths, paths->count + scorer->switch_count + 2);

	uint32_t *path = paths->items + paths->count;
	while (exit = exit_towards(scorer, sw, to->lid), sw = scorer->exits[exit].leads_to,
	       sw != NO_INDEX && length < scorer->switch_count)
		path[length++] = exit;
	if (exit != to->exit) {
		path[0] = 0;
		length = 1;
	}
	for (uint32_t i = 0; i < length; i++)
		scratch->flows[path[i]]++;
	path[length] = NO_INDEX;
	paths->count += length + 1;
}

static double throughput(const struct scorer *scorer, struct scratch *scratch)
{
	double sum = 0;

	memset(scratch->flows, 0, scorer->exit_count * sizeof(*scratch->flows));
	scratch->paths.count = 0;
	for (uint32_t host = 0; host < scorer->host_count; host++)
		lay_flow(scorer, scratch, scorer->hosts[host].sw,
			 &scorer->hosts[scratch->partner[host]]);

	const uint32_t *exit = scratch->paths.items;
	for (uint32_t host = 0; host < scorer->host_count; host++, exit++) {
		float sending = scorer->exits[scorer->hosts[host].exit].rate;
		float receiving = scorer->exits[scorer->hosts[scratch->partner[host]].exit].rate;
		float line = MIN(sending, receiving), share = line;

		for (; *exit != NO_INDEX; exit++)
			share = MIN(share,
				    scorer->exits[*exit].rate / (float)scratch->flows[*exit]);
		sum += share / line;
	}
	return sum / scorer->host_count;
}

/* One from each of `rounds` equal ranges. Evenly spaced ones would fall in step with the leaves. */
static uint32_t pick_shift(uint32_t round, uint32_t rounds, uint32_t hosts, struct random *random)
{
	uint32_t first = (uint64_t)round * (hosts - 1) / rounds;
	uint32_t end = (uint64_t)(round + 1) * (hosts - 1) / rounds;

	return 1 + first + random_below(random, end - first);
}

static void play_round(void *context, uint32_t round, unsigned thread)
{
	struct scorer *scorer = context;
	struct scratch *scratch = scratch_of(scorer, thread);
	struct random random = { hash_mix(round) };
	uint32_t hosts = scorer->host_count;
	bool shifted = round < scorer->shift_rounds;
	uint32_t shift = shifted ? pick_shift(round, scorer->shift_rounds, hosts, &random) : 0;

	for (uint32_t host = 0; host < hosts; host++)
		scratch->partner[host] = host + shift - (host + shift < hosts ? 0 : hosts);
	if (!shifted)
		random_shuffle(&random, scratch->partner, hosts);
	scorer->results[round] = throughput(scorer, scratch);
}

static double mean(const double *values, uint32_t count)
{
	double sum = 0;

	for (uint32_t i = 0; i < count; i++)
		sum += values[i];
	return sum / count;
}

static void measure_throughput(struct scorer *scorer, struct score *score)
{
	uint32_t affordable = FLOW_BUDGET / scorer->host_count;

	scorer->shift_rounds = MIN(MAX(affordable, MIN_SHIFT_ROUNDS), scorer->host_count - 1);
	scorer->random_rounds = MIN(MAX(affordable / 4, MIN_RANDOM_ROUNDS), MAX_RANDOM_ROUNDS);
	scorer->results = NEW_ARRAY(double, scorer->shift_rounds + scorer->random_rounds);
	parallel_for(scorer->shift_rounds + scorer->random_rounds, play_round, scorer);
	score->shift_throughput = mean(scorer->results, scorer->shift_rounds);
	score->random_throughput =
		mean(scorer->results + scorer->shift_rounds, scorer->random_rounds);
	free(scorer->results);
}

static void find_distances(const struct scorer *scorer, struct scratch *scratch, uint32_t target)
{
	uint32_t found = 1;

	memset(scratch->distance, 0xff, scorer->switch_count * sizeof(*scratch->distance));
	scratch->distance[scratch->queue[0] = target] = 0;
	for (uint32_t i = 0; i < found && found < scorer->switch_count; i++) {
		uint32_t sw = scratch->queue[i];

		for (uint32_t exit = scorer->first_exit[sw]; exit < scorer->first_exit[sw + 1];
		     exit++) {
			uint32_t far = scorer->exits[exit].leads_to;

			if (far != NO_INDEX && scratch->distance[far] == NO_INDEX) {
				scratch->distance[far] = scratch->distance[sw] + 1;
				scratch->queue[found++] = far;
			}
		}
	}
}

enum { HOPS_UNKNOWN, HOPS_LOST, HOPS_NONE }; /* then one more for each cable */

/* Finds the hops of every switch on the route from `sw`, and appends to `paths` each newly found
 * one with its exit, after the switch that it sends to. */
static void trace_route(const struct scorer *scorer, struct scratch *scratch, uint32_t sw,
			const struct end *to)
{
	uint32_t depth = 0;

	while (sw != NO_INDEX && scratch->hops[sw] == HOPS_UNKNOWN) {
		scratch->hops[sw] = HOPS_LOST;
		scratch->queue[depth++] = sw;
		sw = scorer->exits[exit_towards(scorer, sw, to->lid)].leads_to;
	}
	if (sw == NO_INDEX || scratch->hops[sw] == HOPS_LOST)
		return;
	for (uint32_t hops = scratch->hops[sw]; depth--;) {
		sw = scratch->queue[depth];
		scratch->hops[sw] = ++hops;
		scratch->passing[sw] = scorer->senders[sw];
		scratch->paths.items[scratch->paths.count++] = sw;
	}
}

/* Every host sends to one. Paths count the two hosts' own cables too. */
static void load_destination(const struct scorer *scorer, struct scratch *scratch,
			     const struct end *to)
{
	bool delivered = exit_towards(scorer, to->sw, to->lid) == to->exit;

	memset(scratch->hops, 0, scorer->switch_count * sizeof(*scratch->hops));
	scratch->hops[to->sw] = delivered ? HOPS_NONE : HOPS_LOST;
	scratch->paths.count = 0;
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		uint64_t senders = scorer->senders[sw] - (sw == to->sw);

		if (!senders)
			continue;
		trace_route(scorer, scratch, sw, to);
		if (scratch->hops[sw] == HOPS_LOST) {
			scratch->lost += senders;
			continue;
		}
		scratch->taken += senders * (scratch->hops[sw] - HOPS_NONE + 2);
		scratch->shortest += senders * (scratch->distance[sw] + 2);
	}
	while (scratch->paths.count) {
		uint32_t sw = scratch->paths.items[--scratch->paths.count];
		uint32_t exit = exit_towards(scorer, sw, to->lid);

		scratch->pairs[exit] += scratch->passing[sw];
		scratch->passing[scorer->exits[exit].leads_to] += scratch->passing[sw];
	}
}

static void load_destinations(void *context, uint32_t piece, unsigned thread)
{
	struct scorer *scorer = context;
	struct scratch *scratch = scratch_of(scorer, thread);
	uint32_t end = MIN((piece + 1) * LIDS_PER_PIECE, scorer->host_count), measured = NO_INDEX;

	VEC_RESERVE(&scratch->paths, scorer->switch_count);
	for (uint32_t host = piece * LIDS_PER_PIECE; host < end; host++) {
		if (scorer->hosts[host].sw != measured)
			find_distances(scorer, scratch, measured = scorer->hosts[host].sw);
		load_destination(scorer, scratch, &scorer->hosts[host]);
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
	const struct end *a = left, *b = right;

	return COMPARE(a->exit, b->exit);
}

static void measure_loads(struct scorer *scorer, struct score *score)
{
	struct scratch *total = scratch_of(scorer, 0);

	qsort(scorer->hosts, scorer->host_count, sizeof(*scorer->hosts), by_switch);
	parallel_for(howmany(scorer->host_count, LIDS_PER_PIECE), load_destinations, scorer);
	for (unsigned thread = 1; thread < PARALLEL_MAX_THREADS; thread++) {
		const struct scratch *part = &scorer->scratch[thread];

		total->taken += part->taken;
		total->shortest += part->shortest;
		total->lost += part->lost;
		for (uint32_t exit = 0; part->pairs && exit < scorer->exit_count; exit++)
			total->pairs[exit] += part->pairs[exit];
	}
	score->lost_pairs = total->lost;
	if (total->shortest)
		score->stretch = (double)total->taken / (double)total->shortest;
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++)
		FOR_EACH_PORT (port, scorer->fabric, switch_node(scorer->fabric, sw)) {
			uint64_t pairs = total->pairs[scorer->first_exit[sw] + port->number];

			if (pairs)
				offer_busiest(score,
					      (struct link_load){ port_index(scorer->fabric, port),
								  pairs });
		}
}

static void scorer_free(struct scorer *scorer)
{
	for (unsigned thread = 0; thread < PARALLEL_MAX_THREADS; thread++) {
		struct scratch *scratch = &scorer->scratch[thread];

		free(scratch->partner);
		VEC_FREE(&scratch->paths);
		free(scratch->flows);
		free(scratch->pairs);
		free(scratch->distance);
		free(scratch->queue);
		free(scratch->hops);
		free(scratch->passing);
	}
	free(scorer->first_exit);
	free(scorer->senders);
	free(scorer->exits);
	free(scorer->hosts);
}

static struct score measure(const struct fabric *fabric, const struct tables *tables,
			    const struct routing_options *options, bool with_loads)
{
	struct scorer scorer = { fabric, tables, .switch_count = fabric->switches.count };
	struct score score = { .random_throughput = 1, .shift_throughput = 1, .stretch = 1 };

	index_exits(&scorer);
	index_hosts(&scorer, options);
	score.hosts = scorer.host_count;
	if (score.hosts > 1) {
		measure_throughput(&scorer, &score);
		if (with_loads)
			measure_loads(&scorer, &score);
	}
	scorer_free(&scorer);
	return score;
}

struct score score_tables(const struct fabric *fabric, const struct tables *tables,
			  const struct routing_options *options)
{
	return measure(fabric, tables, options, true);
}

struct score score_throughput(const struct fabric *fabric, const struct tables *tables,
			      const struct routing_options *options)
{
	return measure(fabric, tables, options, false);
}
