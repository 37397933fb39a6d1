#include "routing/graph/graph.h"

#include <string.h>

static void number_channels(struct graph *graph, const bool *chosen)
{
	graph->first_channel = ARENA_NEW(&graph->arena, uint32_t, graph->switch_count + 1);
	if (chosen)
		graph->slot = arena_alloc(&graph->arena, graph->switch_count, sizeof(*graph->slot));
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const struct node *node = graph_node(graph, sw);
		unsigned count = chosen ? 0 : node->port_count + 1;

		for (unsigned port = 1; chosen && port <= node->port_count; port++)
			if (chosen[node->first_port + port])
				graph->slot[sw][port] = count++;
		graph->first_channel[sw + 1] = graph->channel_count += count;
		graph->most_ports = MAX(graph->most_ports, node->port_count);
	}
}

/* `switch_by_port` may be NULL. */
static struct channel channel_of(const struct graph *graph, uint32_t sw, const struct port *port,
				 const uint32_t *number, const uint32_t *switch_by_port)
{
	uint32_t far = switch_by_port && port->peer != NO_INDEX
			       ? switch_by_port[port->peer]
			       : port_peer_switch(graph->fabric, port);
	struct channel channel = { sw, NO_INDEX, NO_INDEX, port->number ? port_gbps(port) : 0,
				   port->number };

	if (far != NO_INDEX && number[far] != sw) {
		unsigned peer = port->peer - switch_node(graph->fabric, far)->first_port;

		channel.to = number[far];
		channel.reverse = graph->first_channel[channel.to] +
				  (graph->slot ? graph->slot[channel.to][peer] : peer);
		channel.avoided = port->avoid;
	}
	return channel;
}

static void build(struct graph *graph, const struct fabric *fabric, const bool *chosen,
		  const index_vec *switches, const uint32_t *number, const uint32_t *switch_by_port)
{
	*graph = (struct graph){ .fabric = fabric, .switch_count = switches->count };
	graph->fabric_switch =
		arena_memdup(&graph->arena, switches->items, switches->count * sizeof(uint32_t));
	graph->job_hosts = ARENA_NEW(&graph->arena, uint32_t, switches->count);
	number_channels(graph, chosen);
	graph->channels = ARENA_NEW(&graph->arena, struct channel, graph->channel_count);

	struct channel *next = graph->channels;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const struct node *node = graph_node(graph, sw);

		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			if (!chosen || chosen[port])
				*next++ = channel_of(graph, sw, fabric_port(fabric, port), number,
						     switch_by_port);
	}
	for (const struct channel *each = graph->channels; each < next; each++)
		if (each->avoided)
			graph->channels[each->reverse].avoided = true;
}

void graph_init_part(struct graph *graph, const struct fabric *fabric, const bool *chosen,
		     const index_vec *switches, const uint32_t *number)
{
	build(graph, fabric, chosen, switches, number, NULL);
}

void graph_init(struct graph *graph, const struct fabric *fabric, const bool *chosen)
{
	SCRATCH index_vec all = { index_sequence(fabric->switches.count), fabric->switches.count };
	SCRATCH uint32_t *switch_by_port = fabric_switch_by_port(fabric);

	build(graph, fabric, chosen, &all, all.items, switch_by_port);
}

void graph_add_host(struct graph *graph, uint32_t sw, const struct port *port, enum host_role group)
{
	VEC_PUSH(&graph->hosts, (struct host){ sw, port_gbps(port), port->lid, 1 << port->lmc,
					       port_peer(graph->fabric, port)->number });
	graph->job_hosts[sw] += group != HOSTS_AGGREGATION;
	for (unsigned later = group + 1; later <= HOST_GROUPS; later++)
		graph->first_host[later]++;
}

void graph_free(struct graph *graph)
{
	VEC_FREE(&graph->hosts);
	VEC_FREE(&graph->roots);
	VEC_FREE(&graph->exits);
	arena_free(&graph->arena);
}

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

			if (to != NO_INDEX && distance[to] == NO_INDEX) {
				distance[to] = distance[order[i]] + 1;
				order[found++] = to;
			}
		}
}

struct hosts_by_switch hosts_by_switch(struct arena *arena, const struct graph *graph,
				       uint32_t first, uint32_t end)
{
	struct hosts_by_switch hosts = {
		.first = ARENA_NEW(arena, uint32_t, graph->switch_count + 1),
		.ranks = ARENA_NEW(arena, uint32_t, end - first),
	};

	for (uint32_t rank = first; rank < end; rank++)
		hosts.first[graph->hosts.items[rank].sw]++;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		hosts.first[sw + 1] += hosts.first[sw];
	for (uint32_t rank = end; rank-- > first;)
		hosts.ranks[--hosts.first[graph->hosts.items[rank].sw]] = rank;
	return hosts;
}
