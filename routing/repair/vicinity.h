/* The few switches that a change concerns, for one LID. A lost cable breaks the routes to hundreds
 * of LIDs, but to most of them only from the switch at its end. Work on such a LID reads the
 * entries of its vicinity, and costs the same in a fabric of any size. */
#pragma once

#include "routing/graph/lids.h"

struct vicinity {
	const struct graph *graph;
	unsigned lid;
	uint32_t *switches, count;
	uint64_t *members; /* a bit for each switch */
};

struct vicinity vicinity_create(struct arena *arena, const struct graph *graph);
/* Leaves it empty. */
void vicinity_start(struct vicinity *vicinity, unsigned lid);

static inline void vicinity_add(struct vicinity *vicinity, uint32_t at)
{
	uint64_t *word = &vicinity->members[at / 64], bit = UINT64_C(1) << at % 64;

	if (!(*word & bit))
		vicinity->switches[vicinity->count++] = at;
	*word |= bit;
}

/* Adds every switch whose route passes one that it has. Gives up, with false, where it would be
 * quicker to read the entries of all. */
bool vicinity_add_upstream(struct vicinity *vicinity, const struct tables *tables);
/* Gives up likewise. */
bool vicinity_add_neighbours(struct vicinity *vicinity);
/* Adds every switch that packets can get to from its own, by any mixture of the two tables. */
void vicinity_add_downstream(struct vicinity *vicinity, const struct tables *old,
			     const struct tables *new);
/* Puts the switches in ascending order. */
void vicinity_sort(struct vicinity *vicinity);
