/* The state of mending one LID, shared by mend.c, entries.c and detour.c.
 *
 * A switch is pinned once an admitted route passes through it, and from then on its entry stays.
 * The pinned switches always form a tree towards the LID, which the other senders have to join. */
#pragma once

#include "routing/repair/column.h"
#include "routing/repair/mend.h"
#include "routing/repair/vicinity.h"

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

	const struct mending *mending;
	/* The switches whose entries are loaded: all, or else the vicinity of the broken ones. */
	struct vicinity vicinity;
	const uint32_t *switches, *senders;
	uint32_t switch_count, sender_count;
	uint32_t *all_switches;
	index_vec near_senders;

	uint16_t lid;
	struct column column; /* the routes being built; an egress is NO_INDEX at first */
	uint8_t *held;	      /* by switch: the entry that is installed */
	bool checks_turns;
	bool converges;		/* routes should share cables, not spread */
	const bool *keeps_gaps; /* see struct mending; NULL if this LID needs every entry */
	bool *pinned;
	uint8_t *entries, *loaded; /* by switch; the latter as they are in the tables */
	double *cost;		   /* by switch; infinite while unknown */
	index_vec broken;

	VEC(struct offer) offers; /* a heap */
	uint32_t *came_from;	  /* by channel; NO_INDEX between searches */
	index_vec visited, path;
};

/* In entries.c. Loading makes a LID the one in hand. */
void mender_load_all(struct mender *mender, uint16_t lid);
/* False if all must be loaded. `upstream` counts the switches whose routes meet a lost channel. */
bool mender_load_vicinity(struct mender *mender, uint16_t lid, uint32_t *upstream);
/* Goes from a vicinity to all switches in the midst of mending, and pins the intact routes. */
void mender_load_rest(struct mender *mender);
/* Puts the routes that were built into the tables. */
void mender_store(const struct mender *mender);

/* A channel's load adds between 0 and about 1 to its price. So a longer path wins only over one
 * that is crowded throughout, and what a switch holds already wins only a near tie. */
static const double hop_price = 3, change_price = 0.001, silent_change_price = 1000;

/* What it costs to send this LID's traffic into a channel. */
static inline double mender_price(const struct mender *mender, uint32_t index)
{
	const struct graph *graph = mender->graph;
	const struct channel *channel = &graph->channels[index];
	bool pinned = mender->pinned[channel->from];
	double price = hop_price;

	if (pinned && mender->converges)
		return price;
	if (!pinned && mender->held[channel->from] != channel->port)
		price += graph->is_silent[channel->from] ? silent_change_price : change_price;

	/* One pair is added so that of two idle cables, the faster is cheaper. */
	double use = (mender->survey->loads[index] + 1.0) / (graph->mbps[index] * mender->peak_use);
	return price + use * use;
}

/* Admits every turn of `path`, which runs to the last switch, or else none and names
 * the culprit. */
bool mender_admit_path(struct mender *mender, struct turn *refused);

void mender_offer(struct mender *mender, struct offer offer);
struct offer mender_take_cheapest(struct mender *mender);

/* Searches all ways from a sender to the pinned tree, and leaves in `path` the cheapest one that
 * could be admitted. */
bool mender_find_detour(struct mender *mender, uint32_t sender);
