#include "routing/repair/order.h"

#include "routing/repair/attainable.h"
#include "routing/repair/ease.h"
#include "routing/repair/opening.h"
#include "routing/repair/stages.h"
#include "routing/repair/survey.h"

#include <string.h>

/* Counts the entries that have a port now, and another after the writes. */
static uint64_t count_moved(const struct tables *installed, const table_write_vec *writes)
{
	struct map seen = { 0 };
	uint64_t moved = 0;

	for (size_t index = writes->count; index--;) {
		const struct table_write *write = &writes->items[index];
		const uint8_t *old =
			tables_row(installed, write->switch_index) + write->block * LFT_BLOCK;
		uint64_t place = (uint64_t)write->switch_index << 16 | write->block;

		if (write->withheld || map_has(&seen, place))
			continue;
		map_put(&seen, place, true);
		for (unsigned i = 0; i < LFT_BLOCK; i++)
			moved += old[i] != write->ports[i] && old[i] != NO_ROUTE &&
				 write->ports[i] != NO_ROUTE;
	}
	map_free(&seen);
	return moved;
}

/* A switch that takes writes but does not give its table out is made to hold what we assume. */
static void settle_doubts(const struct change *change, table_write_vec *writes)
{
	for (uint32_t at = 0; change->doubts && at < change->now.switch_count; at++) {
		for (unsigned block = 0; block < change->installed->stride / LFT_BLOCK; block++) {
			struct table_write write = { at, 0, block, .opens = true };

			if (change->now.is_silent[at] || !change_doubt(change, at, block))
				continue;
			memcpy(write.ports, tables_row(change->installed, at) + block * LFT_BLOCK,
			       LFT_BLOCK);
			VEC_PUSH(writes, write);
		}
	}
}

/* Returns the tables that the ordinary steps start from, for the caller to release. */
static struct tables *begin(const struct change *change, const struct tables *target,
			    bool thoroughly, table_write_vec *writes)
{
	writes->count = 0;
	settle_doubts(change, writes);
	return prepare_opening(&change->now, change->installed, target, thoroughly, writes);
}

static void order_all(const struct unseen *unseen, const struct tables *target, struct turns *turns,
		      bool allows_loops, struct write_order *order)
{
	struct tables *start = NULL;
	bool done = false;

	if (turns || allows_loops) {
		start = begin(unseen->change, target, false, &order->writes);
		done = move_at_once(unseen, start, target, allows_loops ? NULL : turns,
				    &order->writes);
		tables_release(start);
	}
	if (!done) {
		start = begin(unseen->change, target, true, &order->writes);
		order->gap = move_in_stages(unseen, start, target, &order->writes);
		tables_release(start);
	}
}

/* Marks the blocks that stop short of what is wanted, so that nobody writes them out of order. */
static void withhold(const struct tables *attainable, const struct tables *wanted,
		     struct write_order *order)
{
	uint32_t step = step_after(&order->writes);
	SCRATCH block_vec blocks = { 0 };

	find_changed_blocks(attainable, wanted, &blocks);
	VEC_FOREACH (each, &blocks)
		VEC_PUSH(&order->writes, (struct table_write){ each->switch_index, step,
							       each->block, .withheld = true });
	order->stops_short = blocks.count;
}

struct write_order order_writes(const struct change *change, const struct tables *wanted,
				struct turns *turns, bool allows_loops)
{
	struct unseen unseen;

	unseen_init(&unseen, change, wanted);

	struct attainable attainable = attainable_tables(&unseen, wanted, turns, allows_loops);
	struct write_order order = { .cut = attainable.fencing.cut,
				     .fenced = attainable.fencing.withdrawn,
				     .waits = attainable.waits };

	if (attainable.tables) {
		order_all(&unseen, attainable.tables, NULL, allows_loops, &order);
		withhold(attainable.tables, wanted, &order);
	} else {
		order_all(&unseen, wanted, turns, allows_loops, &order);
	}
	order.entries_moved = count_moved(change->installed, &order.writes);
	tables_release(attainable.tables);
	unseen_free(&unseen);
	return order;
}

/* Puts the tables that are reached in place of `*tables`, and takes over `goal`. */
static void move_towards(const struct unseen *unseen, struct tables **tables, struct tables *goal,
			 table_write_vec *writes)
{
	struct tables *reached = move_without_gap(unseen, *tables, goal, writes);

	tables_release(*tables);
	tables_release(goal);
	*tables = reached;
}

struct tables *order_go_on(struct write_order *order, const struct change *change,
			   struct tables *reached, struct tables *goal,
			   const struct routing_options *options)
{
	enum { NUDGES = 4, POLISHES = 2 };
	struct tables *tables = tables_retain(reached);
	struct unseen unseen;

	unseen_init(&unseen, change, goal ? goal : reached);
	if (goal)
		move_towards(&unseen, &tables, tables_retain(goal), &order->writes);
	for (unsigned nudge = 0; nudge < NUDGES; nudge++)
		move_towards(&unseen, &tables, tables_nudged(&change->now, tables), &order->writes);
	for (unsigned polish = 0; polish < POLISHES; polish++)
		move_towards(&unseen, &tables, tables_polished(&change->now, tables, options),
			     &order->writes);
	order->entries_moved = count_moved(change->installed, &order->writes);
	unseen_free(&unseen);
	return tables;
}

/* A LID stays as it is if a silent switch would have to change for it. */
static struct tables *sparing_silent(const struct graph *graph, const struct tables *from,
				     struct tables *goal)
{
	SCRATCH bool *stays = NEW_ARRAY(bool, goal->stride);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (graph->is_silent[at])
			tables_compare_row(tables_row(from, at), tables_row(goal, at), goal->stride,
					   stays);
	if (!memchr(stays, true, goal->stride))
		return tables_retain(goal);

	struct tables *tables = tables_resized(goal, goal->top_lid);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		for (unsigned lid = 0; lid < goal->stride; lid++)
			if (stays[lid])
				tables_row(tables, at)[lid] = tables_row(from, at)[lid];
	return tables;
}

struct tables *order_move_on(struct write_order *order, struct tables *reached, struct tables *goal,
			     struct turns *turns)
{
	const struct change change = { .now = *turns->graph, .installed = reached };
	struct tables *target = sparing_silent(&change.now, reached, goal);
	table_write_vec *writes = &order->writes;
	size_t earlier = writes->count;
	struct unseen unseen;

	unseen_init(&unseen, &change, target);
	if (target != goal || unseen.hides_traffic ||
	    !admit_routes_over_avoided(&change.now, goal, turns) ||
	    !move_at_once(&unseen, reached, goal, turns, writes)) {
		struct tables *start = tables_retain(reached);

		move_towards(&unseen, &start, target, writes);
		target = start;
	}
	if (writes->count > earlier)
		order->entries_moved +=
			count_moved(reached, &(table_write_vec){ writes->items + earlier,
								 writes->count - earlier });
	unseen_free(&unseen);
	return target;
}
