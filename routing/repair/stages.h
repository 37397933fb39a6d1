/* The steps in which each changed entry is written, so that no mixture forms a credit loop.
 *
 * Old and new routes together may form a loop that neither has alone. Then the broken routes are
 * withdrawn first, and the LIDs move in stages: each takes those that are safe beside all routes in
 * use, and so frees turns for the next. For the LIDs that no stage takes, the old entries are
 * withdrawn in one step and the new ones written in the next. That is always safe, since only parts
 * of the new routes are then left of them. */
#pragma once

#include "routing/repair/turns.h"
#include "routing/repair/unseen.h"

/* One block of one switch, and when its entries change. */
struct changed_block {
	uint32_t switch_index, block;
	uint64_t differing; /* a bit for each entry */
	uint64_t broken, gapped,
		moved;		  /* sets of entries: the first two are withdrawn for a time */
	uint16_t step[LFT_BLOCK]; /* in which each moved one is written */
};

typedef VEC(struct changed_block) block_vec;

/* In order of block. */
void find_changed_blocks(const struct tables *from, const struct tables *to, block_vec *blocks);

static inline uint32_t step_after(const table_write_vec *writes)
{
	return writes->count ? writes->items[writes->count - 1].step + 1 : 0;
}

/* These append to `writes`, in steps after the present ones. */

/* Moves all LIDs at once. `turns` is sorted, holds those of all traffic in the new tables, and is
 * left with more; NULL if credit loops need no care. False, with no write, if that is not safe. */
bool move_at_once(const struct unseen *unseen, const struct tables *from, const struct tables *to,
		  struct turns *turns, table_write_vec *writes);
/* Returns how many routes in use are withdrawn on the way. */
uint64_t move_in_stages(const struct unseen *unseen, const struct tables *from,
			const struct tables *to, table_write_vec *writes);
/* Moves only the LIDs that need no withdrawal. Returns the tables that this
 * leads to, for the caller to release. */
struct tables *move_without_gap(const struct unseen *unseen, const struct tables *from,
				const struct tables *to, table_write_vec *writes);
