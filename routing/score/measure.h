/* The two halves of a score. They work on a graph of every port, whose hosts are those that take
 * part. */
#pragma once

#include "routing/graph/graph.h"
#include "routing/score/score.h"

/* The channel of port 0, which leads nowhere, stands for a missing route. */
static inline uint32_t egress_towards(const struct graph *graph, const struct tables *tables,
				      uint32_t sw, unsigned lid)
{
	uint32_t egress = graph->first_channel[sw] + tables_port(tables, sw, lid);

	return egress < graph->first_channel[sw + 1] ? egress : graph->first_channel[sw];
}

static inline uint32_t egress_to_host(const struct graph *graph, const struct host *host)
{
	return graph->first_channel[host->sw] + host->port;
}

/* Each fills in its part of the score. They need two hosts or more. */
void measure_throughput(const struct graph *graph, const struct tables *tables,
			struct score *score);
void measure_loads(const struct graph *graph, const struct tables *tables, struct score *score);
