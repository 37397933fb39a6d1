/* The search for the cheapest way from one switch to a LID, and putting it into the tables.
 *
 * A way is as short as the fabric allows, or no longer than the present one. It makes no turn that
 * could close a credit loop, nor does any route that joins it. */
#pragma once

#include "routing/graph/lids.h"
#include "routing/repair/turns.h"

struct wayfinder {
	const struct graph *graph;
	struct tables *tables;
	const struct tables *before; /* which they go back to */
	struct turns *turns;	     /* sorted; it gains those of each way that is taken */
	/* Above 0. `change_price` is added for each entry that changes. */
	float (*price)(void *context, uint32_t channel);
	void *context;
	float change_price;
	float least_price; /* of any channel, for the next search */
	uint64_t work;	   /* counts the hops that are tried */

	/* The search's own. */
	struct arena arena;
	uint8_t **distances;  /* by last switch, once needed, and then by switch */
	struct visit *visits; /* by switch */
	uint32_t aim, search;
	uint16_t lid;
};

/* The caller sets the first members. */
void wayfinder_init(struct wayfinder *finder);
void wayfinder_free(struct wayfinder *finder);

/* Starts on a host's LID. From then on, no way changes an entry that an earlier one uses. */
void wayfinder_aim(struct wayfinder *finder, uint16_t lid);
/* With `slack`, the way may be that many hops longer, over turns that are in use already. */
void wayfinder_route(struct wayfinder *finder, uint32_t from, unsigned slack);
