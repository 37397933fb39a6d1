#include "routing/repair/column.h"

#include <string.h>

struct column column_create(struct arena *arena, const struct graph *graph)
{
	return (struct column){
		.graph = graph,
		.fate = ARENA_NEW(arena, uint8_t, graph->switch_count),
		.egress = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.intact = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.trail = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};
}

void column_start(struct column *column, uint16_t lid, const uint8_t *entries, size_t stride)
{
	uint32_t last = column->graph->destinations[lid].last_switch;

	column->destination = &column->graph->destinations[lid];
	column->entries = entries;
	column->stride = stride;
	memset(column->fate, FATE_UNKNOWN, column->graph->switch_count);
	column->fate[last] = FATE_INTACT;
	column->egress[last] = NO_INDEX;
	column->intact[0] = last;
	column->intact_count = 1;
}

void tile_load(uint8_t *tile, const struct tables *tables, uint32_t block)
{
	for (uint32_t at = 0; at < tables->switch_count; at++)
		memcpy(tile + at * LFT_BLOCK, tables_row(tables, at) + block * LFT_BLOCK,
		       LFT_BLOCK);
}
