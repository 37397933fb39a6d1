#include "routing/repair/arrival.h"

#include <string.h>

struct arrival arrival_create(struct arena *arena, const struct unseen *unseen)
{
	return (struct arrival){ unseen, .endings = ARENA_NEW(arena, uint8_t,
							      unseen->graph->switch_count) };
}

void arrival_start(struct arrival *arrival, unsigned lid, const uint8_t *entries, size_t stride)
{
	*arrival = (struct arrival){ arrival->unseen, lid, entries, stride, arrival->endings };
	memset(arrival->endings, ENDS_UNASKED, arrival->unseen->graph->switch_count);
}

enum ending arrival_from(struct arrival *arrival, uint32_t at)
{
	const struct graph *graph = arrival->unseen->graph;
	const struct destination *destination = &graph->destinations[arrival->lid];
	uint8_t *ending = &arrival->endings[at], port = arrival->entries[at * arrival->stride];
	uint32_t egress = graph_egress(graph, at, port);

	if (*ending != ENDS_UNASKED)
		return *ending;
	*ending = ENDS_BADLY; /* for whoever comes round to it again */
	if (egress != NO_INDEX)
		*ending = arrival_from(arrival, graph->channels[egress].to);
	else if (unseen_takes(arrival->unseen, at, arrival->lid, port))
		*ending = ENDS_UNSEEN;
	else if (destination->kind == TO_NOBODY
			 ? !arrival->unseen->carries_data[arrival->lid] ||
				   graph_exits(graph, at, port)
			 : at == destination->last_switch && port == destination->last_port)
		*ending = ENDS_WELL;
	return *ending;
}

/* Of a switch's port to a host. Such links open after the writes, but for the manager's own. */
static bool is_dormant(const struct graph *graph, const struct port *port)
{
	return graph_is_dormant(graph,
				graph->first_channel[port_node(graph->fabric, port)->switch_index] +
					port->number) &&
	       port->peer != graph->fabric->manager_port;
}

static bool has_traffic_to_send(const struct graph *graph, uint32_t at)
{
	FOR_EACH_PORT (port, graph->fabric, graph_node(graph, at))
		if (port->peer == NO_INDEX ? graph_exits(graph, at, port->number)
					   : port_peer_switch(graph->fabric, port) == NO_INDEX &&
						     !is_dormant(graph, port))
			return true;
	return false;
}

bool arrival_is_in_use(struct arrival *arrival, uint32_t sender)
{
	const struct graph *graph = arrival->unseen->graph;
	const struct destination *destination = &graph->destinations[arrival->lid];

	if (!arrival->unseen->carries_data[arrival->lid] ||
	    arrival_from(arrival, sender) == ENDS_BADLY || !has_traffic_to_send(graph, sender))
		return false;
	return destination->kind == TO_NOBODY ||
	       !is_dormant(graph,
			   node_port(graph->fabric, graph_node(graph, destination->last_switch),
				     destination->last_port));
}

uint64_t arrival_count_cut(struct arrival *before, struct arrival *after)
{
	const struct graph *graph = before->unseen->graph;
	uint64_t cut = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		cut += arrival_from(after, at) == ENDS_BADLY && arrival_is_in_use(before, at);
	return cut;
}
