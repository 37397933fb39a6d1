/* The turns that routes take, kept free of cycles.
 *
 * A packet that leaves one channel for the next holds the first while it waits for credit on the
 * second. A cycle of such turns is a credit loop. The channels are kept in an order in which every
 * turn ascends, so that most new turns are admitted without any search. */
#pragma once

#include "routing/graph/lids.h"

struct turn {
	uint32_t from, to; /* channels */
};

struct turns {
	const struct graph *graph;
	unsigned words;
	uint64_t *used; /* for each channel, a bit for each port of the switch that it leads to */
	uint64_t *refused; /* likewise: those known to close a cycle */
	uint32_t *position, *at_position;
	VEC(struct turn) pending; /* admitted since the last commit */
	bool *reached;
	uint32_t *found, found_count;
	struct arena arena;
};

void turns_init(struct turns *turns, const struct graph *graph);
void turns_free(struct turns *turns);

/* Building a set: mark and merge turns unchecked, then sort, which fails if they form a cycle. */
static inline void turns_mark(struct turns *turns, uint32_t from, uint8_t port)
{
	turns->used[(size_t)from * turns->words + port / 64] |= 1ull << port % 64;
}

void turns_merge(struct turns *turns, const struct turns *other);
bool turns_sort(struct turns *turns);
/* In place of sorting: takes an order of all channels in which every turn is known to ascend. */
void turns_take_order(struct turns *turns, const uint32_t *order);

bool turns_have(const struct turns *turns, struct turn turn);
/* Adds a turn, unless the set is sorted and the turn would close a cycle. */
bool turns_admit(struct turns *turns, struct turn turn);
/* Asks without adding. Nothing may be pending. */
bool turns_would_admit(struct turns *turns, struct turn turn);
/* Keeps, or takes back, what was admitted since the last call of either. */
void turns_commit(struct turns *turns);
void turns_roll_back(struct turns *turns);
