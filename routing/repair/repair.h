/* Routing a fabric that already holds tables: keep every route that can stay. */
#pragma once

#include "fabric/subnet.h"
#include "routing/routing.h"

/* What one update leaves for the next, such as the balanced routes to return to. Immutable. */
struct routing_memory;

struct reroute_input {
	const struct fabric *fabric; /* with the LIDs to route */
	const struct routing_options *options;
	/* What the switches hold: the last plan, or tables read from them, whoever wrote those.
	 * NULL on a cold fabric. A switch that it lacks, or whose epoch differs, is blank. */
	const struct subnet *previous;
	const struct routing_memory
		*memory;   /* of the last plan, even if cut short; NULL to adopt */
	bool from_scratch; /* asked for: a rebalance or a new routing policy */
	/* Move no working route for the sake of balance. The next update without it catches up. */
	bool repair_only;
	/* Proved tables for this fabric, to be installed in place of any routing; or NULL. */
	struct tables *fixed;
};

struct reroute {
	struct routing routing;
	struct routing_memory *memory;
	table_write_vec writes; /* the safe order from `previous` */
	uint64_t entries_moved; /* that had a port before and have another now */
	char note[512]; /* for the log, if not empty: why all was rerouted, or order is unsafe */
};

/* Succeeds only with proved tables. */
bool routing_update(const struct reroute_input *input, struct reroute *reroute,
		    struct error *error);
/* Whether something has returned, and gets its routes only once more than repairs are allowed. */
bool reroute_owes_balance(const struct reroute *reroute);
void reroute_free(struct reroute *reroute);
