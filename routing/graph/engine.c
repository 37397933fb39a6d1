#include "routing/graph/engine.h"

#include <string.h>

uint32_t graph_levels_below_roots(const struct graph *graph, uint32_t *order, uint32_t *level)
{
	uint32_t roots = 0;

	memset(level, 0, graph->switch_count * sizeof(*level));
	VEC_FOREACH (root, &graph->roots)
		level[*root] = 1;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (level[sw])
			order[roots++] = sw;
	graph_search(graph, order, roots, level);

	uint32_t top = level[order[graph->switch_count - 1]];
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		level[sw] = top - level[sw];
	return top + 1;
}

void graph_write_route(const struct graph *graph, const struct host *host, unsigned lid,
		       const uint32_t *next)
{
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		graph_row(graph, sw)[lid] =
			sw == host->sw ? host->port : graph->channels[next[sw]].port;
}

void graph_copy_route(const struct graph *graph, const struct host *host, unsigned lid,
		      unsigned model_lid)
{
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		graph_row(graph, sw)[lid] = graph_row(graph, sw)[model_lid];
	graph_row(graph, host->sw)[lid] = host->port;
}

uint8_t *graph_save_tables(const struct graph *graph)
{
	return xmemdup(graph->tables->ports,
		       (size_t)graph->tables->switch_count * graph->tables->stride);
}

void graph_restore_tables(const struct graph *graph, const uint8_t *saved)
{
	memcpy(graph->tables->ports, saved,
	       (size_t)graph->tables->switch_count * graph->tables->stride);
}
