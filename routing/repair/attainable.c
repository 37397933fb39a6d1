#include "routing/repair/attainable.h"

#include <string.h>

enum fate { NOT_KNOWN, FAILS, SUCCEEDS };

/* One LID's entries. */
struct column {
	const struct graph *graph;
	const struct destination *destination;
	uint8_t *entries, *fates; /* by switch */
};

/* For a LID that nobody has, any end but a loop is a success. */
static bool succeeds(struct column *column, uint32_t at)
{
	const struct destination *destination = column->destination;
	uint32_t egress = graph_egress(column->graph, at, column->entries[at]);

	if (column->fates[at] != NOT_KNOWN)
		return column->fates[at] == SUCCEEDS;
	column->fates[at] = FAILS; /* for whoever comes round to it again */
	if (egress != NO_INDEX ? succeeds(column, column->graph->channels[egress].to)
			       : destination->kind == TO_NOBODY ||
					 (at == destination->last_switch &&
					  column->entries[at] == destination->last_port))
		column->fates[at] = SUCCEEDS;
	return column->fates[at] == SUCCEEDS;
}

static void load(struct column *column, const struct tables *tables, unsigned lid)
{
	column->destination = &column->graph->destinations[lid];
	memset(column->fates, NOT_KNOWN, tables->switch_count);
	for (uint32_t at = 0; at < tables->switch_count; at++)
		column->entries[at] = tables_row(tables, at)[lid];
}

/* Puts the old entry back wherever the column's fate is this one. */
static void keep_old_where(struct column *column, bool success, const struct tables *installed,
			   struct tables *tables, unsigned lid)
{
	for (uint32_t at = 0; at < tables->switch_count; at++)
		if (succeeds(column, at) == success)
			tables_row(tables, at)[lid] = tables_row(installed, at)[lid];
}

struct tables *attainable_tables(const struct graph *graph, const struct tables *installed,
				 const struct tables *wanted, bool only_mend)
{
	struct tables *tables = NULL;
	SCRATCH_ARENA(arena);
	bool *is_stuck = ARENA_NEW(&arena, bool, wanted->stride);
	struct column column = { graph, NULL, ARENA_NEW(&arena, uint8_t, graph->switch_count),
				 ARENA_NEW(&arena, uint8_t, graph->switch_count) };

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const uint8_t *old = tables_row(installed, at), *new = tables_row(wanted, at);

		if (!graph->is_silent[at] || !memcmp(old, new, wanted->stride))
			continue;
		if (!tables)
			tables = tables_resized(wanted, graph->top_lid);
		for (unsigned lid = 0; lid <= graph->top_lid; lid++)
			is_stuck[lid] |= old[lid] != new[lid];
		memcpy(tables_row(tables, at), old, wanted->stride);
	}
	for (unsigned lid = 0; tables && lid <= graph->top_lid; lid++) {
		if (only_mend) {
			load(&column, installed, lid);
			keep_old_where(&column, true, installed, tables, lid);
		}
		if (only_mend || is_stuck[lid]) {
			load(&column, tables, lid);
			keep_old_where(&column, false, installed, tables, lid);
		}
	}
	return tables;
}
