#include "routing/graph/graph.h"

#include <string.h>

void graph_search(const struct graph *graph, uint32_t *order, uint32_t source_count,
		  uint32_t *distance)
{
	uint32_t found = source_count;

	memset(distance, 0xff, graph->switch_count * sizeof(*distance));
	for (uint32_t i = 0; i < source_count; i++)
		distance[order[i]] = 0;
	for (uint32_t i = 0; i < found && found < graph->switch_count; i++)
		FOR_EACH_CHANNEL (c, graph, order[i]) {
			uint32_t to = graph->channels[c].to;

			if (distance[to] == NO_INDEX) {
				distance[to] = distance[order[i]] + 1;
				order[found++] = to;
			}
		}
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
	size_t stride = graph->tables->stride;
	uint8_t *saved = xmalloc(graph->switch_count * stride);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		memcpy(saved + sw * stride, graph_row(graph, sw), stride);
	return saved;
}

void graph_restore_tables(const struct graph *graph, const uint8_t *saved)
{
	size_t stride = graph->tables->stride;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		memcpy(graph_row(graph, sw), saved + sw * stride, stride);
}

struct hosts_by_switch hosts_by_switch(const struct graph *graph, uint32_t first, uint32_t end)
{
	struct hosts_by_switch hosts = {
		.first = NEW_ARRAY(uint32_t, graph->switch_count + 1),
		.ranks = NEW_ARRAY(uint32_t, end - first),
	};

	for (uint32_t rank = first; rank < end; rank++)
		hosts.first[graph->hosts.items[rank].sw]++;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		hosts.first[sw + 1] += hosts.first[sw];
	for (uint32_t rank = end; rank-- > first;)
		hosts.ranks[--hosts.first[graph->hosts.items[rank].sw]] = rank;
	return hosts;
}

void hosts_by_switch_free(struct hosts_by_switch *hosts)
{
	free(hosts->first);
	free(hosts->ranks);
}
