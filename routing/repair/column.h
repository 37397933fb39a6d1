/* The entries of all switches for one LID, and where they lead. */
#pragma once

#include "routing/graph/lids.h"

enum fate { FATE_UNKNOWN, FATE_BROKEN, FATE_INTACT };

struct column {
	const struct graph *graph;
	const struct destination *destination;
	const uint8_t *entries;
	size_t stride; /* from one switch's entry to the next's */

	uint8_t *fate;	  /* by switch: enum fate */
	uint32_t *egress; /* by switch, if intact: a channel, or NO_INDEX at the last switch */
	/* The intact switches found so far, each after the one that it sends to. */
	uint32_t *intact;
	uint32_t intact_count;
	uint32_t *trail;
};

struct column column_create(struct arena *arena, const struct graph *graph);

/* Starts on a LID that has an owner. The last switch counts as intact, whatever its entry says. */
void column_start(struct column *column, uint16_t lid, const uint8_t *entries, size_t stride);

/* Whether the entries lead from a switch to the LID's last switch, over open channels. */
static inline bool column_follow(struct column *column, uint32_t at)
{
	const struct graph *graph = column->graph;
	uint32_t length = 0;

	/* Broken until shown intact, which also ends a forwarding loop. */
	while (column->fate[at] == FATE_UNKNOWN) {
		uint32_t egress = graph_egress(graph, at, column->entries[at * column->stride]);

		column->fate[at] = FATE_BROKEN;
		if (egress == NO_INDEX ||
		    !graph_is_open(graph, &graph->channels[egress], column->destination))
			return false;
		column->egress[at] = egress;
		column->trail[length++] = at;
		at = graph->channels[egress].to;
	}
	if (column->fate[at] == FATE_BROKEN)
		return false;
	while (length) {
		at = column->trail[--length];
		column->fate[at] = FATE_INTACT;
		column->intact[column->intact_count++] = at;
	}
	return true;
}

/* Copies one block of every switch's table into `tile`, side by side. Walking there stays in the
 * cache, where walking the tables themselves would touch a page for each switch. */
void tile_load(uint8_t *tile, const struct tables *tables, uint32_t block);
