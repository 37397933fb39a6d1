/* The state of mending one LID, shared by mend.c and detour.c.
 *
 * A switch is pinned once an admitted route passes through it, and from then on its entry stays.
 * The pinned switches always form a tree towards the LID, which the other senders have to join. */
#pragma once

#include "routing/repair/column.h"
#include "routing/repair/survey.h"

/* A way of reaching a channel, in a search for the cheapest. */
struct offer {
	double cost;
	uint32_t channel, after;
};

struct mender {
	const struct graph *graph;
	struct survey *survey; /* its loads and turns grow as routes are placed */
	double peak_use;
	uint8_t *tile, *held_tile; /* of the tables to mend, and of those installed */
	uint32_t tile_block;

	struct column column; /* the routes being built; an egress is NO_INDEX at first */
	uint8_t *held;	      /* by switch: the entry that is installed */
	bool checks_turns;
	bool converges;		/* routes should share cables, not spread */
	const bool *keeps_gaps; /* see struct mending; NULL if this LID needs every entry */
	bool *pinned;
	uint8_t *entries;
	double *cost; /* by switch; infinite while unknown */
	index_vec broken;

	VEC(struct offer) offers; /* a heap */
	uint32_t *came_from;	  /* by channel; NO_INDEX between searches */
	index_vec visited, path;
};

/* What it costs to send this LID's traffic into a channel. */
double mender_price(const struct mender *mender, uint32_t channel);
/* Admits every turn of `path`, which runs to the last switch, or else none and names
 * the culprit. */
bool mender_admit_path(struct mender *mender, struct turn *refused);

void mender_offer(struct mender *mender, struct offer offer);
struct offer mender_take_cheapest(struct mender *mender);

/* Searches all ways from a sender to the pinned tree, and leaves in `path` the cheapest one that
 * could be admitted. */
bool mender_find_detour(struct mender *mender, uint32_t sender);
