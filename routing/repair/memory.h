/* What one update leaves for the next. */
#pragma once

#include "routing/repair/baseline.h"
#include "routing/repair/home.h"
#include "routing/repair/repair.h"

struct routing_memory {
	struct routing routing; /* the update's own result */
	struct home *home;
	struct baseline *baseline;
	bool own_routes;   /* the home was planned, not adopted */
	bool owes_restore; /* something returned while only repairs were allowed */
	bool went_home; /* its writes were for balance, and are still owed if they were cut short */
	uint32_t arrivals; /* host LIDs that were fitted in since the last review */
};

/* Gives a reroute the memory of its routing. Takes over a reference to `home`. */
struct routing_memory *reroute_remember(struct reroute *reroute, struct home *home,
					bool own_routes);
/* Takes over the tables that the order has gone on to, and puts them in place if they are proved.
 * If not, the order is cut back to `before`. `survey` is theirs, or NULL. */
bool reroute_end_with(const struct reroute_input *input, struct reroute *reroute,
		      const struct graph *graph, struct tables *tables, const struct survey *survey,
		      const struct write_order *before);
