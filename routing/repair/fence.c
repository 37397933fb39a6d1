#include "routing/repair/fence.h"

#include "routing/repair/arrival.h"
#include "routing/repair/column.h"
#include "routing/repair/reach.h"

#include <string.h>

/* Of a route. Nothing can be done about the turns between silent switches, so they go first. */
enum worth { UNAVOIDABLE, IN_USE, ARRIVES, WORTHLESS };

struct fence {
	const struct graph *graph;
	const struct unseen *unseen;
	struct tables *tables;
	struct turns turns;
	struct reach reach;
	struct arrival before, after;
	uint8_t *old_tile, *tile;
	struct mixture entries; /* of the LID in hand, in `tile` */
	index_vec sources;
	bool *guarded; /* by silent switch, for the LID in hand */
	struct fencing result;
};

static bool settle(struct fence *fence, bool admitted)
{
	(admitted ? turns_commit : turns_roll_back)(&fence->turns);
	return admitted;
}

static void withdraw(struct fence *fence, uint32_t at)
{
	unsigned lid = fence->entries.lid;

	fence->tile[at * LFT_BLOCK + lid % LFT_BLOCK] = tables_row(fence->tables, at)[lid] =
		NO_ROUTE;
	fence->result.withdrawn++;
}

/* Follows the packets through silent switches, and guards each first switch that is not. */
static void guard_after_silent(struct fence *fence, uint32_t at)
{
	const struct graph *graph = fence->graph;
	uint8_t ports[MAX_PORTS] = { fence->entries.new[at * LFT_BLOCK] };
	unsigned lid = fence->entries.lid, count = 1;

	if (fence->guarded[at])
		return;
	fence->guarded[at] = true;
	if (ports[0] == NO_ROUTE && unseen_is_doubtful(fence->unseen, at, lid))
		count = unseen_ports(fence->unseen, at, lid, NO_INDEX, ports);
	while (count--) {
		uint32_t egress = graph_egress(graph, at, ports[count]);

		if (egress == NO_INDEX)
			continue;
		if (graph->is_silent[graph->channels[egress].to])
			guard_after_silent(fence, graph->channels[egress].to);
		else if (!settle(fence, reach_admit_after(&fence->reach, &fence->entries, egress,
							  &fence->turns)))
			withdraw(fence, graph->channels[egress].to);
	}
}

static bool admit_from(struct fence *fence, const uint32_t *sources, size_t count)
{
	while (count)
		reach_from(&fence->reach, sources[--count]);
	return settle(fence, reach_admit(&fence->reach, &fence->entries, &fence->turns));
}

static enum worth worth_from(struct fence *fence, uint32_t at)
{
	if (!fence->graph->is_sender[at] || arrival_from(&fence->after, at) == ENDS_BADLY ||
	    fence->graph->destinations[fence->entries.lid].kind != TO_HOST)
		return WORTHLESS;
	return arrival_from(&fence->after, at) == ENDS_WELL && arrival_is_in_use(&fence->before, at)
		       ? IN_USE
		       : ARRIVES;
}

static void list_sources(struct fence *fence, enum worth worth)
{
	const struct graph *graph = fence->graph;

	fence->sources.count = 0;
	for (uint32_t i = 0; i < graph->sender_count; i++)
		if (worth_from(fence, graph->senders[i]) <= worth)
			VEC_PUSH(&fence->sources, graph->senders[i]);
	VEC_FOREACH (at, &fence->unseen->entrances)
		if (worth == WORTHLESS)
			VEC_PUSH(&fence->sources, *at);
}

static void admit_unavoidable(struct fence *fence)
{
	for (uint32_t at = 0; at < fence->graph->switch_count; at++)
		if (!fence->graph->is_silent[at])
			fence->tile[at * LFT_BLOCK + fence->entries.lid % LFT_BLOCK] = NO_ROUTE;
	reach_from_senders(&fence->reach);
	reach_admit(&fence->reach, &fence->entries, &fence->turns);
	turns_commit(&fence->turns);
}

static void admit_routes(struct fence *fence, enum worth worth)
{
	list_sources(fence, worth);
	if (admit_from(fence, fence->sources.items, fence->sources.count))
		return;
	memset(fence->guarded, false, fence->graph->switch_count);
	VEC_FOREACH (at, &fence->sources) {
		if (fence->graph->is_silent[*at])
			guard_after_silent(fence, *at);
		else if (!admit_from(fence, at, 1))
			withdraw(fence, *at);
	}
}

/* A new entry that now leads nowhere could not be written without the risk of a forwarding loop. */
static void finish_lid(struct fence *fence)
{
	unsigned lid = fence->entries.lid;

	arrival_start(&fence->after, lid, fence->entries.new, LFT_BLOCK);
	for (uint32_t at = 0; at < fence->graph->switch_count; at++) {
		uint8_t port = fence->entries.new[at * LFT_BLOCK];

		if (port != NO_ROUTE && port != fence->before.entries[at * LFT_BLOCK] &&
		    arrival_from(&fence->after, at) != ENDS_WELL)
			withdraw(fence, at);
	}
	fence->result.cut += arrival_count_cut(&fence->before, &fence->after);
}

static void fence_block(struct fence *fence, unsigned block, enum worth worth)
{
	tile_load(fence->old_tile, fence->unseen->change->installed, block);
	tile_load(fence->tile, fence->tables, block);
	for (unsigned i = 0, lid = block * LFT_BLOCK; i < LFT_BLOCK; i++, lid++) {
		if (!fence->unseen->carries_data[lid])
			continue;
		fence->entries =
			(struct mixture){ lid, fence->tile + i, fence->tile + i, LFT_BLOCK };
		arrival_start(&fence->before, lid, fence->old_tile + i, LFT_BLOCK);
		arrival_start(&fence->after, lid, fence->tile + i, LFT_BLOCK);
		if (worth == UNAVOIDABLE)
			admit_unavoidable(fence);
		else
			admit_routes(fence, worth);
		if (worth == WORTHLESS)
			finish_lid(fence);
	}
}

struct fencing fence_tables(const struct unseen *unseen, struct tables *tables)
{
	const struct graph *graph = unseen->graph;
	SCRATCH_ARENA(arena);
	struct fence fence = {
		graph,
		unseen,
		tables,
		.reach = reach_create(&arena, graph, unseen),
		.before = arrival_create(&arena, unseen),
		.after = arrival_create(&arena, unseen),
		.old_tile = ARENA_NEW(&arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.tile = ARENA_NEW(&arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.guarded = ARENA_NEW(&arena, bool, graph->switch_count),
	};

	turns_init(&fence.turns, graph);
	turns_sort(&fence.turns);
	for (enum worth worth = UNAVOIDABLE; worth <= WORTHLESS; worth++)
		for (unsigned block = 0; block < tables->stride / LFT_BLOCK; block++)
			fence_block(&fence, block, worth);
	turns_free(&fence.turns);
	VEC_FREE(&fence.sources);
	return fence.result;
}
