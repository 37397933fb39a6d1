/* What running jobs and storage put on each channel. Jobs keep no time with each other, so of an
 * all-to-all only means over its shifts count. */
#pragma once

#include "routing/graph/lids.h"
#include "routing/jobs/layout.h"

struct crowd {
	uint32_t rings[RINGS]; /* flows */
	float flows;	       /* the mean of all others */
	float pairs;	       /* the mean number of pairs of those */
	float frail;	       /* like `flows`, each weighed by its job's frailty */
};

struct traffic {
	const struct graph *graph;
	const struct tables *tables;
	struct crowd *crowds; /* by channel */

	uint32_t samples;      /* the most shifts of one job that are followed */
	struct tally *tallies; /* by channel */
};

/* There is none yet. `jobs` are all that may be added. */
struct traffic traffic_create(struct arena *arena, const struct graph *graph,
			      const struct tables *tables, const job_layout_vec *jobs);

/* With -1, takes away what was added on the same routes. */
void traffic_add_job(struct traffic *traffic, const struct job_layout *job, int sign);
/* Each of these host ports reads and writes at its line rate, for all other hosts alike. */
void traffic_add_storage(struct traffic *traffic, const index_vec *ports);

/* From 1 down to 0: how much a job loses when one of its flows shares a cable with one other. A
 * large one has such a flow in every shift anyway, and only loses where three meet. */
float job_frailty(const struct job_layout *job);
