/* Searches for a turn order and for routes together. Routes may take illegal turns at a price, and
 * the order keeps moving to make the busiest turns legal. The price rises while noise fades, until
 * the two agree. */
#pragma once

#include "routing/balance/balance.h"

struct anneal_plan {
	unsigned passes;
	unsigned attempts; /* how often all that can be afforded */
	unsigned seed;
	uint32_t routes_per_switch; /* further hosts of a switch share these routes */
	bool from_good_routes;	    /* which noise would only spoil */
};

/* What the graph can afford. It has no passes if too few would be of no use. */
struct anneal_plan anneal_plan(const struct graph *graph);
/* The same for routes that are good already, and only need some turns that they lack. */
struct anneal_plan anneal_plan_gently(const struct graph *graph);

/* Starts from complete tables. Leaves all routes legal in the new order, but for the further LIDs
 * of the loaded hosts. */
void anneal(struct turn_order *order, const struct anneal_plan *plan, const struct tariff *tariff,
	    const struct routing_options *options);
