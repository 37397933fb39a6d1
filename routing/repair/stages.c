#include "routing/repair/stages.h"

#include "routing/repair/arrival.h"
#include "routing/repair/column.h"
#include "routing/repair/reach.h"
#include "routing/repair/schedule.h"
#include "routing/repair/vicinity.h"

#include <string.h>

enum { MAX_STAGES = 32, GAP_STEPS = 2 };

enum progress { UNCHANGED, PENDING, SCHEDULED };

struct mover {
	const struct graph *graph;
	const struct unseen *unseen;
	const struct tables *from, *to;
	struct tables *current; /* as far as scheduled; NULL if there is but one stage */
	block_vec blocks;
	uint8_t *progress; /* by LID: enum progress */
	uint32_t pending_count;
	unsigned first_step, next_step; /* of the stage, and after it */
	unsigned broken_step, gap_step;

	struct schedule schedule;
	VEC(struct changed_block *) in_hand; /* like the schedule's changed switches */
	uint8_t *old_tile, *new_tile;
	bool stays_near; /* the tiles may hold no more of a LID than its vicinity */
	bool is_near;	 /* and do so */
	struct vicinity vicinity;
	struct reach reach;
	struct arrival before, after;
	uint64_t cut;
	struct arena arena;
};

static const uint8_t *block_of(const struct tables *tables, const struct changed_block *block)
{
	return tables_row(tables, block->switch_index) + block->block * LFT_BLOCK;
}

static void mark(uint64_t *bits, size_t bit)
{
	bits[bit / 64] |= UINT64_C(1) << bit % 64;
}

static bool differs(const struct tables *from, const struct tables *to,
		    const struct changed_block *place)
{
	return memcmp(block_of(from, place), block_of(to, place), LFT_BLOCK) != 0;
}

void find_changed_blocks(const struct tables *from, const struct tables *to, block_vec *blocks)
{
	size_t switches = to->switch_count, words = howmany(to->stride / LFT_BLOCK * switches, 64);
	SCRATCH uint64_t *suspects = NEW_ARRAY(uint64_t, words); /* a bit by block, then switch */
	struct changed_block place = { 0 };

	if (tables_are_revision_of(to, from))
		VEC_FOREACH (edit, &to->edits)
			mark(suspects, edit->lid / LFT_BLOCK * switches + edit->switch_index);
	else
		for (; place.switch_index < switches; place.switch_index++)
			for (place.block = 0; place.block < to->stride / LFT_BLOCK; place.block++)
				if (differs(from, to, &place))
					mark(suspects, place.block * switches + place.switch_index);
	for (size_t word = 0; word < words; word++) {
		for (uint64_t bits = suspects[word]; bits; bits &= bits - 1) {
			size_t bit = word * 64 + __builtin_ctzll(bits);

			place = (struct changed_block){ bit % switches, bit / switches };
			if (differs(from, to, &place))
				VEC_PUSH(blocks, place);
		}
	}
}

static void mover_init(struct mover *mover, const struct unseen *unseen, const struct tables *from,
		       const struct tables *to, const table_write_vec *writes)
{
	const struct graph *graph = unseen->graph;
	struct arena *arena = &mover->arena;

	*mover = (struct mover){ graph, unseen, from, to, .next_step = step_after(writes) };
	mover->progress = ARENA_NEW(arena, uint8_t, to->stride);
	mover->old_tile = ARENA_NEW(arena, uint8_t, graph->switch_count * LFT_BLOCK);
	mover->new_tile = ARENA_NEW(arena, uint8_t, graph->switch_count * LFT_BLOCK);
	mover->schedule = schedule_create(arena, unseen);
	mover->vicinity = vicinity_create(arena, graph);
	mover->reach = reach_create(arena, graph, unseen);
	mover->before = arrival_create(arena, unseen);
	mover->after = arrival_create(arena, unseen);
	find_changed_blocks(from, to, &mover->blocks);
	VEC_FOREACH (place, &mover->blocks) {
		const uint8_t *old = block_of(from, place), *new = block_of(to, place);
		uint8_t *progress = mover->progress + place->block * LFT_BLOCK;

		for (unsigned i = 0; i < LFT_BLOCK; i++) {
			if (old[i] == new[i])
				continue;
			place->differing |= UINT64_C(1) << i;
			mover->pending_count += progress[i] == UNCHANGED;
			progress[i] = PENDING;
		}
	}
}

static void mover_free(struct mover *mover)
{
	tables_release(mover->current);
	schedule_free(&mover->schedule);
	VEC_FREE(&mover->blocks);
	VEC_FREE(&mover->in_hand);
	arena_free(&mover->arena);
}

static uint64_t entry_bit(const struct mover *mover)
{
	return UINT64_C(1) << mover->schedule.lid % LFT_BLOCK;
}

static const struct tables *current_tables(const struct mover *mover)
{
	return mover->current ? mover->current : mover->from;
}

static void set_current(struct mover *mover, uint32_t at, uint8_t port)
{
	if (mover->current)
		tables_row(mover->current, at)[mover->schedule.lid] = port;
}

/* `step` counts from the stage's first. */
static void add_move(struct mover *mover, struct changed_block *block, unsigned step)
{
	const struct schedule *schedule = &mover->schedule;

	block->moved |= entry_bit(mover);
	block->step[schedule->lid % LFT_BLOCK] = mover->first_step + step;
	mover->next_step = MAX(mover->next_step, mover->first_step + step + 1);
	set_current(mover, block->switch_index,
		    schedule->new_entries[block->switch_index * LFT_BLOCK]);
}

static void finish_lid(struct mover *mover)
{
	mover->progress[mover->schedule.lid] = SCHEDULED;
	mover->pending_count--;
}

/* `first` to `end` are the changed blocks of the LID. */
static void aim_schedule(struct mover *mover, unsigned lid, struct changed_block *first,
			 const struct changed_block *end)
{
	struct schedule *schedule = &mover->schedule;

	schedule->lid = lid;
	schedule->destination = &mover->graph->destinations[lid];
	schedule->old_entries = mover->old_tile + lid % LFT_BLOCK;
	schedule->new_entries = mover->new_tile + lid % LFT_BLOCK;
	schedule->changed.count = mover->in_hand.count = 0;
	for (; first < end; first++) {
		if (!(first->differing & entry_bit(mover)) ||
		    block_of(current_tables(mover), first)[lid % LFT_BLOCK] ==
			    block_of(mover->to, first)[lid % LFT_BLOCK])
			continue;
		VEC_PUSH(&schedule->changed, first->switch_index);
		VEC_PUSH(&mover->in_hand, first);
	}
}

/* Loads the entries that the aimed LID's moving packets can meet, unless those are many. */
static bool load_vicinity(struct mover *mover)
{
	struct vicinity *vicinity = &mover->vicinity;
	unsigned lid = mover->schedule.lid;

	vicinity_start(vicinity, lid);
	VEC_FOREACH (at, &mover->schedule.changed)
		vicinity_add(vicinity, *at);
	if (!vicinity_add_upstream(vicinity, mover->from))
		return false;
	vicinity_add_downstream(vicinity, mover->from, mover->to);
	for (uint32_t i = 0; i < vicinity->count; i++) {
		uint32_t at = vicinity->switches[i];

		mover->old_tile[at * LFT_BLOCK + lid % LFT_BLOCK] =
			tables_row(mover->from, at)[lid];
		mover->new_tile[at * LFT_BLOCK + lid % LFT_BLOCK] = tables_row(mover->to, at)[lid];
	}
	return true;
}

typedef void lid_fn(struct mover *mover, struct turns *turns);

/* Begins a stage, and aims the schedule at each pending LID in turn. */
static void for_each_pending(struct mover *mover, lid_fn *take, struct turns *turns)
{
	struct changed_block *first = mover->blocks.items, *end = first;
	const struct changed_block *last = first + mover->blocks.count;

	mover->first_step = mover->next_step;
	for (; first < last; first = end) {
		unsigned base = first->block * LFT_BLOCK;
		bool has_tiles = false;

		while (end < last && end->block == first->block)
			end++;
		for (unsigned lid = base; lid < base + LFT_BLOCK; lid++) {
			if (mover->progress[lid] != PENDING)
				continue;
			aim_schedule(mover, lid, first, end);
			mover->is_near = mover->stays_near && load_vicinity(mover);
			if (!mover->is_near && !has_tiles) {
				tile_load(mover->old_tile, current_tables(mover), first->block);
				tile_load(mover->new_tile, mover->to, first->block);
				has_tiles = true;
			}
			take(mover, turns);
		}
	}
}

/* Senders outside the vicinity meet no changed entry, so theirs are turns of the new tables. */
static void start_reach(struct mover *mover)
{
	if (!mover->is_near)
		reach_from_senders(&mover->reach);
	for (uint32_t i = 0; mover->is_near && i < mover->vicinity.count; i++)
		if (mover->graph->is_sender[mover->vicinity.switches[i]])
			reach_from(&mover->reach, mover->vicinity.switches[i]);
}

/* Admits every turn that the scheduled LID's packets can take in any step, or else none. */
static bool admit_transition(struct mover *mover, struct turns *turns)
{
	const struct schedule *schedule = &mover->schedule;
	struct mixture mixture = { schedule->lid, schedule->old_entries, schedule->new_entries,
				   LFT_BLOCK, schedule->step };

	if (!turns || !mover->unseen->carries_data[schedule->lid])
		return true;
	for (; mixture.step <= schedule->last_step; mixture.step++) {
		start_reach(mover);
		if (!reach_admit(&mover->reach, &mixture, turns)) {
			turns_roll_back(turns);
			return false;
		}
	}
	turns_commit(turns);
	return true;
}

static void try_lid(struct mover *mover, struct turns *turns, bool cautious)
{
	struct schedule *schedule = &mover->schedule;

	schedule_lid(schedule, cautious);
	if (!admit_transition(mover, turns))
		return;
	VEC_FOREACH (block, &mover->in_hand)
		add_move(mover, *block, schedule->step[(*block)->switch_index]);
	finish_lid(mover);
}

static void try_quickly(struct mover *mover, struct turns *turns)
{
	try_lid(mover, turns, false);
}

static void try_cautiously(struct mover *mover, struct turns *turns)
{
	try_lid(mover, turns, true);
}

/* Packets on a broken route hold credit all the way to where they are dropped. Removing the broken
 * entries that must change anyway loses nothing. */
static void withdraw_broken(struct mover *mover, UNUSED struct turns *turns)
{
	const struct schedule *schedule = &mover->schedule;

	arrival_start(&mover->before, schedule->lid, schedule->old_entries, LFT_BLOCK);
	VEC_FOREACH (block, &mover->in_hand) {
		uint32_t at = (*block)->switch_index;

		if (schedule->destination->kind != TO_HOST ||
		    graph_egress(mover->graph, at, schedule->old_entries[at * LFT_BLOCK]) ==
			    NO_INDEX ||
		    arrival_from(&mover->before, at) != ENDS_BADLY)
			continue;
		(*block)->broken |= entry_bit(mover);
		set_current(mover, at, NO_ROUTE);
		mover->next_step = mover->broken_step + 1;
	}
}

static void withdraw_and_write(struct mover *mover, UNUSED struct turns *turns)
{
	const struct schedule *schedule = &mover->schedule;
	uint8_t *withdrawn = mover->new_tile + schedule->lid % LFT_BLOCK;

	VEC_FOREACH (block, &mover->in_hand) {
		(*block)->gapped |= entry_bit(mover);
		add_move(mover, *block, 1);
		withdrawn[(*block)->switch_index * LFT_BLOCK] = NO_ROUTE;
	}
	arrival_start(&mover->before, schedule->lid, schedule->old_entries, LFT_BLOCK);
	arrival_start(&mover->after, schedule->lid, withdrawn, LFT_BLOCK);
	mover->cut += arrival_count_cut(&mover->before, &mover->after);
	finish_lid(mover);
}

/* Adds the turns of the LIDs that change, or of the others. */
static bool collect(struct mover *mover, const struct tables *tables, bool changing,
		    struct turns *turns)
{
	SCRATCH bool *lids = NEW_ARRAY(bool, tables->stride);

	for (unsigned lid = 0; lid < tables->stride; lid++)
		lids[lid] = mover->unseen->carries_data[lid] &&
			    (mover->progress[lid] != UNCHANGED) == changing;
	return reach_collect(&mover->reach, tables, lids, turns);
}

/* Schedules the LIDs that are safe beside all routes of `tables`. Returns whether there were any.
 * `lasting` has the turns of the LIDs that do not change. */
static bool fill_stage(struct mover *mover, const struct tables *tables,
		       const struct turns *lasting)
{
	uint32_t before = mover->pending_count;
	struct turns turns;

	turns_init(&turns, mover->graph);
	turns_merge(&turns, lasting);
	if (collect(mover, tables, true, &turns) && turns_sort(&turns))
		for_each_pending(mover, try_cautiously, &turns);
	turns_free(&turns);
	return mover->pending_count < before;
}

/* The LIDs that are safe beside the new routes alone wait until the others have theirs, so that the
 * gap holds no write that it need not. */
static void finish_with_gap(struct mover *mover, const struct turns *lasting)
{
	mover->gap_step = mover->next_step;
	mover->next_step += GAP_STEPS;
	if (lasting)
		fill_stage(mover, mover->to, lasting);
	mover->next_step = mover->gap_step;
	for_each_pending(mover, withdraw_and_write, NULL);
}

static void go_in_stages(struct mover *mover, bool may_withdraw)
{
	struct turns lasting;

	turns_init(&lasting, mover->graph);

	bool is_contained = collect(mover, mover->to, false, &lasting);
	for (unsigned stage = 0; is_contained && mover->pending_count && stage < MAX_STAGES;
	     stage++)
		if (!fill_stage(mover, mover->current, &lasting))
			break;
	if (mover->pending_count && may_withdraw)
		finish_with_gap(mover, is_contained ? &lasting : NULL);
	turns_free(&lasting);
}

/* Within a step, by block: neighbours in the list then go to different switches. */
static int by_step(const void *a, const void *b)
{
	const struct table_write *x = a, *y = b;

	if (x->step != y->step)
		return COMPARE(x->step, y->step);
	return x->block != y->block ? COMPARE(x->block, y->block)
				    : COMPARE(x->switch_index, y->switch_index);
}

/* The entries of a block that are withdrawn in a step. */
static uint64_t withdrawn_in(const struct mover *mover, const struct changed_block *block,
			     unsigned step)
{
	return (step == mover->broken_step ? block->broken : 0) |
	       (step == mover->gap_step ? block->gapped : 0);
}

/* The first step from `least` on in which something happens to the block, or NO_INDEX. */
static uint32_t next_event(const struct mover *mover, const struct changed_block *block,
			   unsigned least)
{
	uint32_t step = NO_INDEX;

	if (block->broken && mover->broken_step >= least)
		return mover->broken_step;
	if (block->gapped && mover->gap_step >= least)
		step = mover->gap_step;
	for (uint64_t rest = block->moved; rest; rest &= rest - 1)
		if (block->step[__builtin_ctzll(rest)] >= least)
			step = MIN(step, block->step[__builtin_ctzll(rest)]);
	return step;
}

/* One write for each step in which an entry of the block changes. */
static void emit_block(const struct mover *mover, const struct changed_block *block,
		       table_write_vec *writes)
{
	const uint8_t *new = block_of(mover->to, block);
	struct table_write write = { .switch_index = block->switch_index, .block = block->block };

	memcpy(write.ports, block_of(mover->from, block), LFT_BLOCK);
	for (; (write.step = next_event(mover, block, write.step)) != NO_INDEX; write.step++) {
		uint64_t withdrawn = withdrawn_in(mover, block, write.step);
		bool changes = false;

		for (uint64_t rest = block->moved | withdrawn; rest; rest &= rest - 1) {
			unsigned i = __builtin_ctzll(rest);
			uint8_t port = withdrawn >> i & 1	      ? NO_ROUTE
				       : block->step[i] == write.step ? new[i]
								      : write.ports[i];

			changes |= port != write.ports[i];
			write.ports[i] = port;
		}
		write.in_gap = mover->cut && write.step - mover->gap_step < GAP_STEPS;
		if (changes)
			VEC_PUSH(writes, write);
	}
}

static void emit_writes(const struct mover *mover, table_write_vec *writes)
{
	VEC_FOREACH (block, &mover->blocks)
		emit_block(mover, block, writes);
	VEC_SORT(writes, by_step);
}

bool move_at_once(const struct unseen *unseen, const struct tables *from, const struct tables *to,
		  struct turns *turns, table_write_vec *writes)
{
	struct mover mover;

	mover_init(&mover, unseen, from, to, writes);
	mover.stays_near = tables_are_revision_of(to, from) && !unseen->hides_traffic;
	for_each_pending(&mover, try_quickly, turns);

	bool safe = !mover.pending_count;
	if (safe)
		emit_writes(&mover, writes);
	mover_free(&mover);
	return safe;
}

uint64_t move_in_stages(const struct unseen *unseen, const struct tables *from,
			const struct tables *to, table_write_vec *writes)
{
	struct mover mover;

	mover_init(&mover, unseen, from, to, writes);
	mover.current = tables_resized(from, from->top_lid);
	mover.broken_step = mover.next_step;
	for_each_pending(&mover, withdraw_broken, NULL);
	go_in_stages(&mover, true);
	emit_writes(&mover, writes);
	mover_free(&mover);
	return mover.cut;
}

struct tables *move_without_gap(const struct unseen *unseen, const struct tables *from,
				const struct tables *to, table_write_vec *writes)
{
	struct tables *reached = tables_resized(from, from->top_lid);
	struct mover mover;

	mover_init(&mover, unseen, from, to, writes);
	mover.current = tables_retain(reached);
	go_in_stages(&mover, false);
	emit_writes(&mover, writes);
	mover_free(&mover);
	return reached;
}
