#include "routing/repair/order.h"

#include "routing/repair/attainable.h"
#include "routing/repair/change.h"
#include "routing/repair/column.h"
#include "routing/repair/opening.h"
#include "routing/repair/reach.h"
#include "routing/repair/schedule.h"
#include "routing/repair/survey.h"
#include "routing/repair/unseen.h"

#include <string.h>

enum { MAX_STAGES = 8 };

struct changed_block {
	uint32_t switch_index;
	uint32_t block;
	uint16_t step[LFT_BLOCK]; /* of the entries that change */
};

typedef VEC(struct changed_block) block_vec; /* in order of block */

enum progress { UNCHANGED, PENDING, SCHEDULED };

struct ordering {
	const struct graph *graph;
	const struct tables *installed, *wanted;
	block_vec blocks;
	uint8_t *progress; /* by LID: enum progress */
	uint32_t pending_count;
	unsigned first_step, next_stage_step;

	struct schedule schedule;
	uint8_t *old_tile, *new_tile;
	struct reach reach;
};

static const uint8_t *block_of(const struct tables *tables, const struct changed_block *block)
{
	return tables_row(tables, block->switch_index) + block->block * LFT_BLOCK;
}

static int by_block(const void *a, const void *b)
{
	const struct changed_block *x = a, *y = b;

	return x->block != y->block ? COMPARE(x->block, y->block)
				    : COMPARE(x->switch_index, y->switch_index);
}

static void find_changed_blocks(const struct tables *from, const struct tables *to,
				block_vec *blocks)
{
	struct changed_block block = { 0 };

	blocks->count = 0;
	for (; block.switch_index < to->switch_count; block.switch_index++)
		for (block.block = 0; block.block < to->stride / LFT_BLOCK; block.block++)
			if (memcmp(block_of(from, &block), block_of(to, &block), LFT_BLOCK) != 0)
				VEC_PUSH(blocks, block);
	VEC_SORT(blocks, by_block);
}

/* Marks every LID that changes as pending, and returns how many entries move. */
static uint64_t start_over(struct ordering *ordering)
{
	uint64_t moved = 0;

	ordering->pending_count = 0;
	memset(ordering->progress, UNCHANGED, ordering->wanted->stride);
	VEC_FOREACH (block, &ordering->blocks) {
		const uint8_t *old = block_of(ordering->installed, block);
		const uint8_t *new = block_of(ordering->wanted, block);
		uint8_t *progress = ordering->progress + block->block * LFT_BLOCK;

		for (unsigned i = 0; i < LFT_BLOCK; i++) {
			if (old[i] == new[i])
				continue;
			moved += old[i] != NO_ROUTE && new[i] != NO_ROUTE;
			ordering->pending_count += progress[i] == UNCHANGED;
			progress[i] = PENDING;
		}
	}
	return moved;
}

/* Admits every turn that the scheduled LID's packets can take in any step, or else none. */
static bool admit_transition(struct ordering *ordering, struct turns *turns)
{
	const struct schedule *schedule = &ordering->schedule;
	struct mixture mixture = { schedule->old_entries, schedule->new_entries, LFT_BLOCK,
				   schedule->step };

	if (!turns || schedule->destination->kind != TO_HOST)
		return true;
	for (; mixture.step <= schedule->last_step; mixture.step++) {
		reach_from_senders(&ordering->reach);
		if (!reach_admit(&ordering->reach, &mixture, turns)) {
			turns_roll_back(turns);
			return false;
		}
	}
	turns_commit(turns);
	return true;
}

static void aim_schedule(struct ordering *ordering, unsigned lid)
{
	static const struct destination nobody = { .kind = TO_NOBODY };
	struct schedule *schedule = &ordering->schedule;

	schedule->destination =
		lid <= ordering->graph->top_lid ? &ordering->graph->destinations[lid] : &nobody;
	schedule->old_entries = ordering->old_tile + lid % LFT_BLOCK;
	schedule->new_entries = ordering->new_tile + lid % LFT_BLOCK;
	schedule->changed.count = 0;
}

/* `first` to `end` are the changed blocks of the LID, whose tiles are loaded. */
static void try_lid(struct ordering *ordering, unsigned lid, struct changed_block *first,
		    const struct changed_block *end, struct turns *turns, bool cautious)
{
	struct schedule *schedule = &ordering->schedule;

	aim_schedule(ordering, lid);
	for (const struct changed_block *block = first; block < end; block++)
		if (schedule->old_entries[block->switch_index * LFT_BLOCK] !=
		    schedule->new_entries[block->switch_index * LFT_BLOCK])
			VEC_PUSH(&schedule->changed, block->switch_index);
	schedule_lid(schedule, cautious);
	if (!admit_transition(ordering, turns))
		return;
	for (struct changed_block *block = first; block < end; block++)
		block->step[lid % LFT_BLOCK] =
			ordering->first_step + schedule->step[block->switch_index];
	ordering->next_stage_step =
		MAX(ordering->next_stage_step, ordering->first_step + schedule->last_step + 1);
	ordering->progress[lid] = SCHEDULED;
	ordering->pending_count--;
}

/* Schedules the pending LIDs whose transitions `turns` admits. */
static void fill_stage(struct ordering *ordering, struct turns *turns, bool cautious)
{
	struct changed_block *first = ordering->blocks.items, *end = first;
	const struct changed_block *last = first + ordering->blocks.count;

	ordering->first_step = ordering->next_stage_step;
	for (; first < last; first = end) {
		while (end < last && end->block == first->block)
			end++;
		tile_load(ordering->old_tile, ordering->installed, first->block);
		tile_load(ordering->new_tile, ordering->wanted, first->block);
		for (unsigned lid = first->block * LFT_BLOCK; lid < (first->block + 1) * LFT_BLOCK;
		     lid++)
			if (ordering->progress[lid] == PENDING)
				try_lid(ordering, lid, first, end, turns, cautious);
	}
}

/* Collects the turns in use between two stages, and returns whether they are free of cycles. */
static bool collect_turns(struct ordering *ordering, struct turns *turns)
{
	const struct graph *graph = ordering->graph;

	turns_init(turns, graph);
	for (unsigned lid = 0; lid <= graph->top_lid; lid++) {
		const uint8_t *entries =
			lid % LFT_BLOCK + (ordering->progress[lid] == PENDING ? ordering->old_tile
									      : ordering->new_tile);

		if (lid % LFT_BLOCK == 0) {
			tile_load(ordering->old_tile, ordering->installed, lid / LFT_BLOCK);
			tile_load(ordering->new_tile, ordering->wanted, lid / LFT_BLOCK);
		}
		if (graph->destinations[lid].kind != TO_HOST)
			continue;
		reach_from_senders(&ordering->reach);
		reach_admit(&ordering->reach, &(struct mixture){ entries, entries, LFT_BLOCK },
			    turns);
	}
	return turns_sort(turns);
}

static uint32_t step_after(const table_write_vec *writes)
{
	return writes->count ? writes->items[writes->count - 1].step + 1 : 0;
}

/* Packets on a broken route hold credit all the way to where they are dropped. Removing the broken
 * entries that must change anyway loses nothing. Returns the tables after that first step. */
static struct tables *withdraw_broken_routes(const struct ordering *ordering,
					     table_write_vec *writes)
{
	const struct graph *graph = ordering->graph;
	struct tables *tables = tables_resized(ordering->installed, graph->top_lid);
	uint32_t step = step_after(writes);

	VEC_FOREACH (block, &ordering->blocks) {
		struct table_write write = { block->switch_index, step, block->block };
		const uint8_t *new = block_of(ordering->wanted, block);
		uint8_t *old = tables_row(tables, block->switch_index) + block->block * LFT_BLOCK;

		for (unsigned i = 0, lid = block->block * LFT_BLOCK; i < LFT_BLOCK; i++, lid++)
			if (old[i] != new[i] && graph->destinations[lid].kind == TO_HOST &&
			    NO_INDEX != graph_egress(graph, block->switch_index, old[i]) &&
			    is_surely_broken(graph, ordering->installed, block->switch_index, lid))
				old[i] = NO_ROUTE;
		memcpy(write.ports, old, LFT_BLOCK);
		if (memcmp(old, block_of(ordering->installed, block), LFT_BLOCK) != 0)
			VEC_PUSH(writes, write);
	}
	return tables;
}

static void go_in_stages(struct ordering *ordering, struct write_order *order)
{
	order->staged = true;
	start_over(ordering);
	ordering->next_stage_step = step_after(&order->writes);
	for (unsigned stage = 0; ordering->pending_count && stage < MAX_STAGES; stage++) {
		uint32_t before = ordering->pending_count;
		struct turns turns;

		if (collect_turns(ordering, &turns))
			fill_stage(ordering, &turns, true);
		turns_free(&turns);
		if (ordering->pending_count == before)
			break;
	}
	if (!ordering->pending_count)
		return;
	order->unsafe_lids = ordering->pending_count;
	fill_stage(ordering, NULL, false);
}

/* One write for each step in which an entry of the block changes. */
static void emit_writes(const struct ordering *ordering, const struct changed_block *block,
			table_write_vec *writes)
{
	const uint8_t *new = block_of(ordering->wanted, block);
	struct table_write write = { .switch_index = block->switch_index, .block = block->block };

	memcpy(write.ports, block_of(ordering->installed, block), LFT_BLOCK);
	while (memcmp(write.ports, new, LFT_BLOCK) != 0) {
		write.step = UINT32_MAX;
		for (unsigned i = 0; i < LFT_BLOCK; i++)
			if (write.ports[i] != new[i])
				write.step = MIN(write.step, block->step[i]);
		for (unsigned i = 0; i < LFT_BLOCK; i++)
			if (block->step[i] == write.step)
				write.ports[i] = new[i];
		VEC_PUSH(writes, write);
	}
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

/* Returns the tables that the ordinary steps start from, for the caller to release. */
static struct tables *begin(struct ordering *ordering, struct tables *installed, bool thoroughly,
			    table_write_vec *writes)
{
	writes->count = 0;

	struct tables *prepared =
		prepare_opening(ordering->graph, installed, ordering->wanted, thoroughly, writes);
	if (prepared != ordering->installed) {
		ordering->installed = prepared;
		find_changed_blocks(prepared, ordering->wanted, &ordering->blocks);
		start_over(ordering);
	}
	ordering->next_stage_step = step_after(writes);
	return prepared;
}

/* `in_stages` is for tables with broken routes, whose turns no survey lists. */
static struct write_order order_all(const struct graph *graph, struct tables *installed,
				    const struct tables *wanted, struct turns *turns,
				    bool in_stages)
{
	SCRATCH_ARENA(arena);
	struct write_order order = { 0 };
	struct ordering ordering = {
		.graph = graph,
		.installed = installed,
		.wanted = wanted,
		.progress = ARENA_NEW(&arena, uint8_t, wanted->stride),
		.old_tile = ARENA_NEW(&arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.new_tile = ARENA_NEW(&arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.schedule = schedule_create(&arena, graph),
		.reach = reach_create(&arena, graph),
	};

	find_changed_blocks(installed, wanted, &ordering.blocks);
	order.entries_moved = start_over(&ordering);

	struct tables *start = begin(&ordering, installed, false, &order.writes);
	if (ordering.pending_count && !in_stages)
		fill_stage(&ordering, turns, false);
	if (ordering.pending_count) {
		struct tables *prepared = begin(&ordering, installed, true, &order.writes);

		tables_release(start);
		ordering.installed = start = withdraw_broken_routes(&ordering, &order.writes);
		tables_release(prepared);
		go_in_stages(&ordering, &order);
	}
	VEC_FOREACH (block, &ordering.blocks)
		emit_writes(&ordering, block, &order.writes);
	VEC_SORT(&order.writes, by_step);
	tables_release(start);
	schedule_free(&ordering.schedule);
	VEC_FREE(&ordering.blocks);
	return order;
}

/* Marks the blocks that stop short of what is wanted, so that nobody writes them out of order. */
static void withhold(const struct tables *attainable, const struct tables *wanted,
		     table_write_vec *writes)
{
	uint32_t step = step_after(writes);
	SCRATCH block_vec blocks = { 0 };

	find_changed_blocks(attainable, wanted, &blocks);
	VEC_FOREACH (each, &blocks)
		VEC_PUSH(writes, (struct table_write){ each->switch_index, step, each->block,
						       .withheld = true });
}

static bool has_credit_loop(const struct graph *graph, const struct tables *tables)
{
	struct survey survey;

	survey_tables(&survey, graph, tables, (struct survey_scope){ .skips_health = true });

	bool loops =
		survey.has_credit_loop || !admit_routes_over_avoided(graph, tables, &survey.turns);
	survey_free(&survey);
	return loops;
}

struct write_order order_writes(const struct graph *graph, struct tables *installed,
				const struct tables *wanted, struct turns *turns)
{
	struct tables *attainable = attainable_tables(graph, installed, wanted, false);

	if (!attainable)
		return order_all(graph, installed, wanted, turns, false);

	/* A credit loop would last as long as the silence, and stop traffic that still flows. */
	struct write_order order = { 0 };
	bool loops = turns && has_credit_loop(graph, attainable);

	if (loops) {
		tables_release(attainable);
		attainable = attainable_tables(graph, installed, wanted, true);
		loops = has_credit_loop(graph, attainable);
	}
	if (loops) {
		/* Nothing moves, so the links that open must not bring old routes back to life. */
		tables_release(attainable);
		attainable = prepare_opening(graph, installed, wanted, true, &order.writes);
		VEC_SORT(&order.writes, by_step);
		order.stuck_in_loop = has_credit_loop(graph, attainable);
	} else {
		order = order_all(graph, installed, attainable, NULL, turns != NULL);
	}
	withhold(attainable, wanted, &order.writes);
	tables_release(attainable);
	return order;
}
