/* Sends from every host to every other, for the stretch and the busiest links. Routes to one host
 * merge, so each switch is visited once for each destination. */
#include "base/parallel.h"
#include "routing/score/scorer.h"

#include <string.h>

enum { HOSTS_PER_TILE = 64 };
enum { HOPS_UNKNOWN, HOPS_LOST, HOPS_NONE }; /* then one more for each cable */

/* What is known of one switch's route to the destination in hand. */
struct stop {
	uint32_t hops, passing;
};

/* One thread's working memory and sums. */
struct scratch {
	uint32_t *tile;	 /* by host of the tile and switch: an exit */
	uint64_t *pairs; /* by exit */
	struct stop *stops;
	uint32_t *distance, *queue; /* by switch */
	uint32_t *arriving;	    /* switches, each after the one that it sends to */
	uint32_t arriving_count;
	uint64_t taken, shortest, lost;
};

struct job {
	const struct scorer *scorer;
	struct end *hosts; /* switch by switch */
	struct scratch scratch[PARALLEL_MAX_THREADS];
};

static struct scratch *scratch_of(struct job *job, unsigned thread)
{
	struct scratch *scratch = &job->scratch[thread];
	uint32_t switches = job->scorer->switch_count;

	if (!scratch->tile)
		*scratch = (struct scratch){
			.tile = NEW_ARRAY(uint32_t, switches * HOSTS_PER_TILE),
			.pairs = NEW_ARRAY(uint64_t, job->scorer->exit_count),
			.stops = NEW_ARRAY(struct stop, switches),
			.distance = NEW_ARRAY(uint32_t, switches),
			.queue = NEW_ARRAY(uint32_t, switches),
			.arriving = NEW_ARRAY(uint32_t, switches),
		};
	return scratch;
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

/* Finds the hops of every switch on the route from `sw`. */
static void trace_route(const struct scorer *scorer, struct scratch *scratch, const uint32_t *exits,
			uint32_t sw)
{
	struct stop *stops = scratch->stops;
	uint32_t depth = 0;

	while (sw != NO_INDEX && stops[sw].hops == HOPS_UNKNOWN) {
		stops[sw].hops = HOPS_LOST;
		scratch->queue[depth++] = sw;
		sw = scorer->exits[exits[sw]].leads_to;
	}
	if (sw == NO_INDEX || stops[sw].hops == HOPS_LOST)
		return;
	for (uint32_t hops = stops[sw].hops; depth--;) {
		sw = scratch->queue[depth];
		stops[sw] = (struct stop){ ++hops, scorer->senders[sw] };
		scratch->arriving[scratch->arriving_count++] = sw;
	}
}

/* Paths count the two hosts' own cables too. */
static void load_destination(const struct scorer *scorer, struct scratch *scratch,
			     const uint32_t *exits, const struct end *to)
{
	struct stop *stops = memset(scratch->stops, 0, scorer->switch_count * sizeof(*stops));

	stops[to->sw].hops = exits[to->sw] == to->exit ? HOPS_NONE : HOPS_LOST;
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		uint64_t senders = scorer->senders[sw] - (sw == to->sw);

		if (!senders)
			continue;
		trace_route(scorer, scratch, exits, sw);
		if (stops[sw].hops == HOPS_LOST) {
			scratch->lost += senders;
			continue;
		}
		scratch->taken += senders * (stops[sw].hops - HOPS_NONE + 2);
		scratch->shortest += senders * (scratch->distance[sw] + 2);
	}
	while (scratch->arriving_count) {
		uint32_t sw = scratch->arriving[--scratch->arriving_count];

		scratch->pairs[exits[sw]] += stops[sw].passing;
		stops[scorer->exits[exits[sw]].leads_to].passing += stops[sw].passing;
	}
}

/* Reading the tables down one column would miss the cache at every switch. */
static void load_tile(void *context, uint32_t tile, unsigned thread)
{
	struct job *job = context;
	const struct scorer *scorer = job->scorer;
	struct scratch *scratch = scratch_of(job, thread);
	const struct end *hosts = job->hosts + tile * HOSTS_PER_TILE;
	uint32_t count = MIN(HOSTS_PER_TILE, scorer->host_count - tile * HOSTS_PER_TILE);
	uint32_t switches = scorer->switch_count;

	for (uint32_t sw = 0; sw < switches; sw++)
		for (uint32_t i = 0; i < count; i++)
			scratch->tile[i * switches + sw] = exit_towards(scorer, sw, hosts[i].lid);
	for (uint32_t i = 0; i < count; i++) {
		if (!i || hosts[i].sw != hosts[i - 1].sw)
			find_distances(scorer, scratch, hosts[i].sw);
		load_destination(scorer, scratch, scratch->tile + i * switches, &hosts[i]);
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

static void find_busiest(const struct scorer *scorer, const uint64_t *pairs, struct score *score)
{
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++)
		FOR_EACH_PORT (port, scorer->fabric, switch_node(scorer->fabric, sw)) {
			struct link_load load = { port_index(scorer->fabric, port),
						  pairs[scorer->first_exit[sw] + port->number] };

			if (load.pairs)
				offer_busiest(score, load);
		}
}

static void scratch_free(struct scratch *scratch)
{
	free(scratch->tile);
	free(scratch->pairs);
	free(scratch->stops);
	free(scratch->distance);
	free(scratch->queue);
	free(scratch->arriving);
}

void measure_loads(const struct scorer *scorer, struct score *score)
{
	struct job job = { scorer,
			   xmemdup(scorer->hosts, scorer->host_count * sizeof(struct end)) };
	struct scratch *total = scratch_of(&job, 0);

	qsort(job.hosts, scorer->host_count, sizeof(*job.hosts), by_switch);
	parallel_for(howmany(scorer->host_count, HOSTS_PER_TILE), load_tile, &job);
	for (unsigned thread = 1; thread < PARALLEL_MAX_THREADS; thread++) {
		struct scratch *part = &job.scratch[thread];

		total->taken += part->taken;
		total->shortest += part->shortest;
		total->lost += part->lost;
		for (uint32_t exit = 0; part->pairs && exit < scorer->exit_count; exit++)
			total->pairs[exit] += part->pairs[exit];
		scratch_free(part);
	}
	score->lost_pairs = total->lost;
	if (total->shortest)
		score->stretch = (double)total->taken / (double)total->shortest;
	find_busiest(scorer, total->pairs, score);
	scratch_free(total);
	free(job.hosts);
}
