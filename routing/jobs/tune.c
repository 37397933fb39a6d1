/* Each destination in turn is taken out of the counts and routed anew. The ranks on one switch
 * share an entry, and so are one sender. Rings that still collide negotiate: a crowded channel gets
 * dearer with each pass, until a flow that has another way takes it. */
#include "routing/jobs/tuner.h"

#include <math.h>

enum { RING_PASSES = 60, FRUITLESS_PASSES = 20, MOST_PASSES = 5, LARGEST_ALL_TO_ALL = 1024 };
enum { RING_SLACK = 2, HOPS_FOR_EACH_PORT = 6000 };

#define CHANGE_PRICE 0.019f /* for each entry that moves */
#define FIRST_NOISE 0.055f  /* which fades, so that early choices do not bind the later ones */

struct tuner *tuner_create(const struct tuning *tuning)
{
	struct tuner *tuner = NEW(struct tuner);
	const struct graph *graph = tuning->traffic->graph;

	*tuner = (struct tuner){
		*tuning,
		graph,
		{ graph, tuning->tables, tuning->before, &tuning->survey->turns, tuner_price, tuner,
		  CHANGE_PRICE },
		NEW_ARRAY(struct share, graph->channel_count),
	};
	wayfinder_init(&tuner->finder);
	tuner->least_use = INFINITY;
	for (uint32_t at = 0; at < graph->switch_count; at++)
		FOR_EACH_LINK (channel, graph, at)
			tuner->least_use =
				MIN(tuner->least_use,
				    (float)tuning->survey->loads[channel - graph->channels] /
					    channel->rate / (float)graph->host_lids);
	return tuner;
}

void tuner_destroy(struct tuner *tuner)
{
	wayfinder_free(&tuner->finder);
	VEC_FREE(&tuner->touched);
	VEC_FREE(&tuner->senders);
	free(tuner->shares);
	free(tuner);
}

/* How much the rings that lead to a place overload their cables. With `grudge`, those remember. */
static float harm_at(struct tuner *tuner, uint32_t place, float grudge)
{
	uint16_t lid = tuner->job->lids[place];
	float harm = 0;

	for (unsigned ring = 0; lid && ring < RINGS; ring++) {
		uint32_t sender = tuner_ring_sender(tuner, place, ring);

		if (sender == NO_INDEX)
			continue;
		FOR_EACH_HOP (hop, tuner->graph, tuner->tuning.tables,
			      tuner_take_flows(tuner, sender, place), lid) {
			float here = tuner_ring_harm(tuner, ring, hop, 0);

			tuner->shares[hop].grudge += here > 0 ? grudge : 0;
			harm += here;
		}
	}
	return harm;
}

static float ring_harm_of_job(struct tuner *tuner, float grudge)
{
	float harm = 0;

	for (uint32_t place = 0; place < layout_ports(tuner->job); place++)
		harm += harm_at(tuner, place, grudge);
	return harm;
}

static void route_place(struct tuner *tuner, uint32_t place, const index_vec *senders)
{
	uint16_t lid = tuner->job->lids[place];

	tuner_take_out(tuner, place, senders);
	wayfinder_aim(&tuner->finder, lid);
	VEC_FOREACH (sender, senders) {
		uint32_t from = tuner_take_flows(tuner, *sender, place);

		tuner->salt = random_next(&tuner->random);
		tuner->finder.least_price = tuner_least_price(tuner);
		wayfinder_route(&tuner->finder, from, tuner->all_to_all ? 0 : RING_SLACK);
		tuner_count_flows(tuner, from, lid, 1);
	}
	survey_load_lid(tuner->tuning.survey, tuner->tuning.tables, lid, 1);
}

/* The entries on the rings' ways, to come back to. */
struct ring_entry {
	uint32_t at;
	uint16_t lid;
	uint8_t port;
};

typedef VEC(struct ring_entry) ring_entry_vec;

static void save_rings(struct tuner *tuner, ring_entry_vec *entries)
{
	SCRATCH index_vec senders = { 0 };

	entries->count = 0;
	for (uint32_t place = 0; place < layout_ports(tuner->job); place++) {
		uint16_t lid = tuner->job->lids[place];

		if (tuner->freedom[place] == STAYS)
			continue;
		tuner_list_senders(tuner, place, &senders);
		VEC_FOREACH (sender, &senders)
			FOR_EACH_HOP (hop, tuner->graph, tuner->tuning.tables,
				      tuner->senders.items[*sender].at, lid)
				VEC_PUSH(entries,
					 (struct ring_entry){ tuner->graph->channels[hop].from, lid,
							      tuner->graph->channels[hop].port });
	}
}

static void restore_rings(struct tuner *tuner, const ring_entry_vec *entries)
{
	const struct ring_entry *entry = entries->items, *end = entry + entries->count;
	SCRATCH index_vec senders = { 0 };

	for (uint32_t place = 0; entry && place < layout_ports(tuner->job); place++) {
		tuner_list_senders(tuner, place, &senders);
		if (tuner->freedom[place] == STAYS)
			continue;
		tuner_take_out(tuner, place, &senders);
		for (; entry < end && entry->lid == tuner->job->lids[place]; entry++)
			tables_row(tuner->tuning.tables, entry->at)[entry->lid] = entry->port;
		tuner_count_place(tuner, place, &senders, 1);
		survey_load_lid(tuner->tuning.survey, tuner->tuning.tables, tuner->job->lids[place],
				1);
	}
}

static void run_pass(struct tuner *tuner, uint32_t *order)
{
	SCRATCH index_vec senders = { 0 };

	random_shuffle(&tuner->random, order, layout_ports(tuner->job));
	for (uint32_t i = 0; i < layout_ports(tuner->job); i++) {
		uint32_t place = order[i];

		if (tuner->all_to_all
			    ? tuner->freedom[place] != MOVES
			    : tuner->freedom[place] == STAYS || !(harm_at(tuner, place, 0) > 0))
			continue;
		tuner_list_senders(tuner, place, &senders);
		route_place(tuner, place, &senders);
	}
}

/* Leaves the best that any pass has found, which may be the routes as they were. */
static void tune_rings(struct tuner *tuner, uint32_t *order)
{
	SCRATCH ring_entry_vec best = { 0 };
	float least = ring_harm_of_job(tuner, 0), harm = least;

	save_rings(tuner, &best);
	for (unsigned pass = 0, fruitless = 0;
	     least > 0 && pass < RING_PASSES && fruitless < FRUITLESS_PASSES; pass++, fruitless++) {
		run_pass(tuner, order);
		harm = ring_harm_of_job(tuner, 0.1f);
		if (harm < least - OVERLOAD) {
			least = harm;
			fruitless = 0;
			save_rings(tuner, &best);
		}
	}
	if (harm > 0)
		restore_rings(tuner, &best);
	VEC_FOREACH (channel, &tuner->touched)
		tuner->shares[*channel].grudge = 0;
}

static void tune_all_to_all(struct tuner *tuner, uint32_t *order, unsigned passes)
{
	tuner_count_job(tuner, -1);
	tuner->all_to_all = true;
	tuner_count_job(tuner, 1);
	tuner->finder.work = 0;
	for (unsigned pass = 0; pass < passes; pass++) {
		/* A job waits for this, and the first pass gains the most. */
		if (tuner->finder.work * (pass + 1) >
		    (uint64_t)HOPS_FOR_EACH_PORT * pass * layout_ports(tuner->job))
			break;
		tuner->noise = FIRST_NOISE * MAX(1 - 1.5f * (float)(pass + 1) / (float)passes, 0);
		run_pass(tuner, order);
	}
}

static unsigned affordable_passes(const struct tuner *tuner, double work)
{
	double ways = 0;

	for (uint32_t place = 0; place < layout_ports(tuner->job); place++) {
		const uint32_t *range = tuner->first_sender + place / tuner->job->size;

		ways += tuner->freedom[place] == MOVES ? range[1] - range[0] : 0;
	}
	return ways > 0 && tuner->job->size <= LARGEST_ALL_TO_ALL
		       ? (unsigned)MIN(work / ways, MOST_PASSES)
		       : 0;
}

bool tune_job(struct tuner *tuner, const struct job_layout *job, const uint8_t *freedom,
	      double work)
{
	SCRATCH uint32_t *order = index_sequence(layout_ports(job));

	tuner->job = job;
	tuner->freedom = freedom;
	tuner->all_to_all = false;
	tuner->noise = 0;
	tuner->frailty = job_frailty(job);
	tuner->random = (struct random){ job->size };
	tuner_find_senders(tuner);
	tuner_count_job(tuner, 1);
	tune_rings(tuner, order);

	unsigned passes = affordable_passes(tuner, work);
	if (passes)
		tune_all_to_all(tuner, order, passes);
	VEC_FOREACH (channel, &tuner->touched)
		tuner->shares[*channel] = (struct share){ 0 };
	tuner->touched.count = 0;
	arena_free(&tuner->arena);
	traffic_add_job(tuner->tuning.traffic, job, 1);
	return passes;
}
