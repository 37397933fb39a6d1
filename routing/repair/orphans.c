#include "routing/repair/orphans.h"

#include "routing/repair/column.h"

#include <string.h>

/* `first_walk` notes from where each switch was first reached. */
static void break_loops(const struct graph *graph, struct tables *tables, unsigned lid,
			const uint8_t *entries, uint32_t *first_walk)
{
	memset(first_walk, 0xff, graph->switch_count * sizeof(*first_walk));
	for (uint32_t start = 0; start < graph->switch_count; start++) {
		for (uint32_t at = start; first_walk[at] == NO_INDEX;) {
			uint32_t egress = graph_egress(graph, at, entries[at * LFT_BLOCK]);

			first_walk[at] = start;
			if (egress == NO_INDEX)
				break;
			at = graph->channels[egress].to;
			if (first_walk[at] == start)
				tables_row(tables, graph->channels[egress].from)[lid] = NO_ROUTE;
		}
	}
}

void orphans_break_loops(const struct graph *graph, struct tables *tables)
{
	SCRATCH_ARENA(scratch);
	uint8_t *tile = ARENA_NEW(&scratch, uint8_t, graph->switch_count * LFT_BLOCK);
	uint32_t *first_walk = ARENA_NEW(&scratch, uint32_t, graph->switch_count),
		 loaded = NO_INDEX;

	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		if (graph->destinations[lid].kind != TO_NOBODY)
			continue;
		if (loaded != lid / LFT_BLOCK)
			tile_load(tile, tables, loaded = lid / LFT_BLOCK);
		break_loops(graph, tables, lid, tile + lid % LFT_BLOCK, first_walk);
	}
}
