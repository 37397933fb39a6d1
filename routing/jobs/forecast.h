/* The throughput that a flow model gives each job, when all run at once.
 *
 * A cable's rate is divided equally among its flows, and a job goes at the pace of its slowest. For
 * the all-to-all, each job takes a random shift of its own in each of some rounds. */
#pragma once

#include "routing/graph/lids.h"
#include "routing/jobs/layout.h"

/* Shares of the hosts' line rate. */
struct forecast {
	double rings[RINGS], all_to_all;
	/* The channel that leaves a ring the least, and of those the one that holds up the most
	 * rounds; or NO_INDEX if the job crosses none. */
	uint32_t tightest;
	uint32_t tightest_flows; /* of all jobs' rings in that direction */
};

/* One for each job, in the arena. */
struct forecast *forecast_jobs(const struct graph *graph, const struct tables *tables,
			       const job_layout_vec *jobs, struct arena *arena);
