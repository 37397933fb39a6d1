/* When the next plan may start. After a quiet spell it starts at once; in a burst of changes the
 * pauses between plans grow, so that the burst becomes a few plans. A command's plan does
 * not pause: its caller waits, and those that come meanwhile share the next. A zeroed one is
 * rested. */
#pragma once

#include "sm/sm.h"

struct pacing {
	usec_t planned_at, pause;
	usec_t due_since;    /* 0 unless a plan waits */
	uint64_t generation; /* the sm's count of changes */
	bool prompt;	     /* the plan that is due was asked for by a command */
	bool fabric_changed; /* since the last plan */
	usec_t changed_at;   /* when `generation` was first seen */
};

/* How long a plan that is due must wait before it asks again, if above 0. */
usec_t pacing_wait(struct pacing *pacing, usec_t now, const struct sm *sm);
void pacing_plan_starts(struct pacing *pacing, usec_t now);
