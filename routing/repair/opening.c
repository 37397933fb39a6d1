#include "routing/repair/opening.h"

#include "routing/repair/stages.h"

#include <string.h>

struct opening {
	const struct graph *graph;
	const struct tables *installed, *wanted;
	uint32_t step;
	bool *closed, *has_dormant; /* by switch */
	bool *changes;		    /* by LID, at a switch that is not closed */
};

static bool is_dormant(const struct graph *graph, uint32_t at, uint8_t port)
{
	uint32_t channel = graph_egress(graph, at, port);

	return channel != NO_INDEX && graph_is_dormant(graph, channel);
}

/* Returns whether any link is dormant. */
static bool classify_switches(struct opening *opening)
{
	const struct graph *graph = opening->graph;
	bool any = false;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		bool entered = false;

		FOR_EACH_LINK (channel, graph, at) {
			opening->has_dormant[at] |= is_dormant(graph, at, channel->port);
			entered |= !is_dormant(graph, channel->to,
					       graph->channels[channel->reverse].port);
		}
		FOR_EACH_CHANNEL (channel, graph, at)
			entered |= graph->is_exit[channel];
		opening->closed[at] = opening->has_dormant[at] && !entered;
		any |= opening->has_dormant[at];
	}
	return any;
}

static void find_changing_lids(struct opening *opening)
{
	for (uint32_t at = 0; at < opening->graph->switch_count; at++) {
		const uint8_t *old = tables_row(opening->installed, at);
		const uint8_t *new = tables_row(opening->wanted, at);

		for (unsigned first = 0; !opening->closed[at] && first < opening->wanted->stride;
		     first += LFT_BLOCK)
			if (memcmp(old + first, new + first, LFT_BLOCK) != 0)
				for (unsigned lid = first; lid < first + LFT_BLOCK; lid++)
					opening->changes[lid] |= old[lid] != new[lid];
	}
}

static bool has_active_port(const struct graph *graph, uint32_t at)
{
	FOR_EACH_PORT (port, graph->fabric, graph_node(graph, at))
		if (port->peer != NO_INDEX ? port->state == PORT_ACTIVE
					   : graph_exits(graph, at, port->number))
			return true;
	return false;
}

static void prepare_switch(const struct opening *opening, uint32_t at, uint8_t *row,
			   table_write_vec *writes)
{
	const struct graph *graph = opening->graph;
	const uint8_t *old = tables_row(opening->installed, at);
	const uint8_t *new = tables_row(opening->wanted, at);

	if (opening->closed[at])
		memcpy(row, new, opening->wanted->stride);
	if (has_active_port(graph, at))
		for (unsigned lid = 1; lid <= graph->top_lid; lid++)
			if (opening->changes[lid] && is_dormant(graph, at, row[lid]))
				row[lid] = NO_ROUTE;
	for (unsigned first = 0; first < opening->wanted->stride; first += LFT_BLOCK) {
		struct table_write write = { at, opening->step, first / LFT_BLOCK, .opens = true };

		/* What a closed switch is believed to hold may be no more than a guess. */
		memcpy(write.ports, row + first, LFT_BLOCK);
		if (memcmp(write.ports, old + first, LFT_BLOCK) != 0 ||
		    (opening->closed[at] && memcmp(write.ports, new + first, LFT_BLOCK) != 0))
			VEC_PUSH(writes, write);
	}
}

struct tables *prepare_opening(const struct graph *graph, struct tables *installed,
			       const struct tables *wanted, bool thoroughly,
			       table_write_vec *writes)
{
	SCRATCH_ARENA(arena);
	struct opening opening = {
		.graph = graph,
		.installed = installed,
		.wanted = wanted,
		.step = step_after(writes),
		.closed = ARENA_NEW(&arena, bool, graph->switch_count),
		.has_dormant = ARENA_NEW(&arena, bool, graph->switch_count),
		.changes = ARENA_NEW(&arena, bool, wanted->stride),
	};

	if (!graph->has_dormant || !classify_switches(&opening))
		return tables_retain(installed);
	if (thoroughly)
		memset(opening.changes, true, wanted->stride);
	else
		find_changing_lids(&opening);

	struct tables *prepared = tables_resized(installed, graph->top_lid);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (opening.has_dormant[at] && !graph->is_silent[at])
			prepare_switch(&opening, at, tables_row(prepared, at), writes);
	return prepared;
}
