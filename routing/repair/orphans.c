#include "routing/repair/orphans.h"

#include "routing/repair/column.h"

#include <string.h>

/* `first_walk` notes from where each switch was first reached. */
static void break_loops(const struct layout *layout, struct tables *tables, unsigned lid,
			const uint8_t *entries, uint32_t *first_walk)
{
	memset(first_walk, 0xff, layout->switch_count * sizeof(*first_walk));
	for (uint32_t start = 0; start < layout->switch_count; start++) {
		for (uint32_t at = start; first_walk[at] == NO_INDEX;) {
			uint32_t exit = layout_exit(layout, at, entries[at * LFT_BLOCK]);

			first_walk[at] = start;
			if (exit == NO_INDEX)
				break;
			at = layout->channels[exit].to;
			if (first_walk[at] == start)
				tables_row(tables, layout->channels[exit].from)[lid] = NO_ROUTE;
		}
	}
}

void orphans_break_loops(const struct layout *layout, struct tables *tables)
{
	uint8_t *tile = NEW_ARRAY(uint8_t, layout->switch_count * LFT_BLOCK);
	uint32_t *first_walk = NEW_ARRAY(uint32_t, layout->switch_count), loaded = NO_INDEX;

	for (unsigned lid = 1; lid <= layout->top_lid; lid++) {
		if (layout->destinations[lid].kind != TO_NOBODY)
			continue;
		if (loaded != lid / LFT_BLOCK)
			tile_load(tile, tables, loaded = lid / LFT_BLOCK);
		break_loops(layout, tables, lid, tile + lid % LFT_BLOCK, first_walk);
	}
	free(tile);
	free(first_walk);
}
