/* Passes over routes that are already in the tables and legal, and stay so. */
#pragma once

#include "routing/balance/turn_order.h"
#include "routing/score/score.h"

/* Whether a change of tables gains more than it loses. Random throughput counts for much more than
 * shifts, which are far easier to raise. */
bool is_worthwhile(const struct score *before, const struct score *after);

/* Evens out the loads of one group's base LIDs. */
void polish_loads(const struct turn_order *order, enum host_role group, unsigned passes);

struct polish_style {
	unsigned passes;
	float weight; /* of shifts against loads, at first */
	float toll;   /* on every hop, against detours */
	double work;  /* see shifts_work */
};

/* Improves the compute hosts' shifts and loads together, if the fabric is small enough. */
void polish_shifts(const struct turn_order *order, const struct polish_style *style,
		   const struct routing_options *options);

/* Routes the further LIDs of LMC ranges, each away from the channels of those before it. */
void route_further_lids(const struct turn_order *order);
