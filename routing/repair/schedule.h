/* When each changed entry of one LID may be written.
 *
 * The writes of one step land in any order, so a switch whose step has not ended may hold either
 * entry. It may take its new one as soon as the next switch delivers whatever the mixture. Where
 * old and new routes are both shortest, as in a tree, that is at once. */
#pragma once

#include "routing/repair/unseen.h"

struct schedule {
	const struct graph *graph;
	const struct unseen *unseen;
	unsigned lid;
	const struct destination *destination;
	const uint8_t *old_entries, *new_entries; /* in tiles */
	index_vec changed;			  /* switches */
	uint16_t *step;				  /* by changed switch */
	uint16_t last_step;

	index_vec waiting, examined;
	uint8_t *outlook; /* by switch */
	bool cautious;
};

struct schedule schedule_create(struct arena *arena, const struct unseen *unseen);
void schedule_free(struct schedule *schedule);

/* Gives a step to each switch in `changed`. A cautious schedule writes a switch only after all that
 * follow it on its new route: that takes more steps, but a new route never runs into an old one. */
void schedule_lid(struct schedule *schedule, bool cautious);
