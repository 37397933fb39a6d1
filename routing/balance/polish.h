/* Passes over routes that are already in the tables and legal, and stay so. */
#pragma once

#include "routing/balance/balance.h"
#include "routing/score/score.h"

/* What a change of tables gains, as a share of random throughput. That counts for much more than
 * shifts, which are far easier to raise. */
double merit(const struct score *before, const struct score *after);

/* Evens out the loads of one group's base LIDs, in at most so many passes. A fraction of a pass
 * takes that share of the hosts. It ends early after a pass that saves less than `enough` for the
 * mean flow. */
void polish_loads(const struct turn_order *order, enum host_role group, const struct tariff *tariff,
		  double passes, double enough);

struct polish_style {
	unsigned passes;
	float weight; /* of shifts against loads, at first */
	struct tariff tariff;
	double work; /* see shifts_work */
};

/* Improves the compute hosts' shifts and loads together, if the fabric is small enough. */
void polish_shifts(const struct turn_order *order, const struct polish_style *style,
		   const struct routing_options *options);

/* Routes the further LIDs of LMC ranges, each away from the channels of those before it. */
void route_further_lids(const struct turn_order *order);
