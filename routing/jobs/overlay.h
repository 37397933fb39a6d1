/* Brings the routes to the jobs that run: it takes back those of jobs that have ended, tunes the
 * new ones', and mends rings that a repair has disturbed. Nothing else moves, and nothing moves at
 * all that cannot do so without dropping a packet. */
#pragma once

#include "routing/jobs/layout.h"
#include "routing/jobs/ledger.h"

/* Whether the update leaves room for that. A repair goes first, and alone, but the plan after it
 * does not wait again. `past` may be NULL. */
bool overlay_may_go_on(struct ledger *ledger, const struct ledger *past,
		       const struct reroute_input *input, const struct reroute *reroute);

/* `jobs` are in order of their start. The reroute gets the new tables, which are proved, and the
 * writes that lead on to them. */
void overlay_jobs(struct ledger *ledger, const job_layout_vec *jobs,
		  const struct reroute_input *input, struct reroute *reroute);
