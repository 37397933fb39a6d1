/* A graph of every port that also knows where each LID lives, for following tables that exist.
 *
 * A sender is a switch with hosts. Only routes from senders to hosts can form credit loops. */
#pragma once

#include "routing/graph/graph.h"

enum destination_kind { TO_NOBODY, TO_SWITCH, TO_HOST };

struct destination {
	uint32_t last_switch;
	uint8_t last_port;
	uint8_t kind; /* enum destination_kind */
	bool runs_jobs;
};

/* `top_lid` is at least the fabric's. */
void graph_init_with_lids(struct graph *graph, const struct fabric *fabric, uint16_t top_lid);

/* For a switch that traffic enters though it has no known host. */
void graph_add_sender(struct graph *graph, uint32_t at);

/* Whether a channel's link is up, but not Active yet. */
static inline bool graph_is_dormant(const struct graph *graph, uint32_t index)
{
	return graph->is_dormant[index];
}

/* Whether a table entry selects an Active port whose far end is unknown. */
static inline bool graph_exits(const struct graph *graph, uint32_t at, uint8_t port)
{
	uint32_t channel = graph->first_channel[at] + port;

	return channel < graph->first_channel[at + 1] && graph->is_exit[channel];
}

/* Stands for a channel in any fabric: it changes with either end, the rate and avoidance. */
uint64_t graph_channel_identity(const struct graph *graph, uint32_t channel);

/* An avoided channel is open only to routes that have no way with fewer avoided cables. */
static inline bool graph_is_open(const struct graph *graph, const struct channel *channel,
				 const struct destination *destination)
{
	if (!channel->avoided)
		return channel->to != NO_INDEX;

	const uint16_t *crossings =
		graph->crossings +
		(size_t)graph->component[destination->last_switch] * graph->component_count;

	return crossings[graph->component[channel->to]] <
	       crossings[graph->component[channel->from]];
}

/* Of a host's LID, in Gb/s. */
static inline float line_rate(const struct graph *graph, uint16_t lid)
{
	const struct destination *host = &graph->destinations[lid];

	return graph->channels[graph->first_channel[host->last_switch] + host->last_port].rate;
}

/* `each` is every channel between switches on the way from one to a LID. A forwarding loop is
 * followed only so far. */
#define FOR_EACH_HOP(each, graph, tables, from, lid)                                         \
	for (uint32_t at_ = (from), left_ = PATH_MAX_CABLES, (each);                         \
	     left_-- &&                                                                      \
	     ((each) = graph_egress(graph, at_, tables_port(tables, at_, lid))) != NO_INDEX; \
	     at_ = (graph)->channels[each].to)
