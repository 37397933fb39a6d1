/* Routes for one job, beside the traffic that is there: first rings that share no cable, and then
 * an all-to-all whose flows meet as few others as can be. */
#pragma once

#include "routing/jobs/traffic.h"
#include "routing/jobs/way.h"
#include "routing/repair/survey.h"

/* Of the entries towards a LID. */
enum freedom { STAYS, MOVES_FOR_RINGS, MOVES };

struct tuning {
	struct tables *tables;	     /* which the traffic follows */
	const struct tables *before; /* the same, but for what tuning has changed */
	struct survey *survey;	     /* of `tables`; its loads and turns follow them */
	struct traffic *traffic;
};

struct tuner *tuner_create(const struct tuning *tuning);
void tuner_destroy(struct tuner *tuner);

/* The job must not be in the traffic, and is afterwards. `freedom` is by place in the job. `work`
 * is how many ways may be sought for the all-to-all. Returns whether that was enough for one. */
bool tune_job(struct tuner *tuner, const struct job_layout *job, const uint8_t *freedom,
	      double work);
