#include "routing/graph/lids.h"

#include "fabric/components.h"
#include "mad/wire/port_info.h"

#include <string.h>

/* For a cable whose rate is not known. */
static const struct link_rate usual_rate = { .lanes = 4, .speed = SPEED_QDR };

static void add_destination(struct graph *graph, const struct port *port,
			    struct destination destination)
{
	if (!port->lid)
		return;
	for (unsigned lid = port->lid; lid < port->lid + (1u << port->lmc) && lid <= graph->top_lid;
	     lid++) {
		graph->destinations[lid] = destination;
		graph->host_lids += destination.kind == TO_HOST;
	}
}

void graph_add_sender(struct graph *graph, uint32_t at)
{
	if (!graph->is_sender[at])
		graph->senders[graph->sender_count++] = at;
	graph->is_sender[at] = true;
}

static void add_host(struct graph *graph, uint32_t at, uint8_t number, const struct port *host)
{
	bool runs_jobs = !node_is_aggregation(port_node(graph->fabric, host));

	graph_add_sender(graph, at);
	graph->job_hosts[at] += runs_jobs;
	add_destination(graph, host, (struct destination){ at, number, TO_HOST, runs_jobs });
	if (graph->fabric->virtuals.count)
		FOR_EACH_VIRTUAL_PORT_OF (port, graph->fabric, host)
			if (port_owns_lid(graph->fabric, port))
				add_destination(graph, port,
						(struct destination){ at, number, TO_HOST });
}

static void add_switch(struct graph *graph, uint32_t at)
{
	const struct fabric *fabric = graph->fabric;
	const struct node *node = switch_node(fabric, at);

	graph->is_silent[at] = node->silent;
	add_destination(graph, node_port(fabric, node, 0),
			(struct destination){ at, 0, TO_SWITCH });
	FOR_EACH_PORT (port, fabric, node) {
		uint32_t channel = graph->first_channel[at] + port->number;

		graph->is_dormant[channel] = port->state == PORT_INIT || port->state == PORT_ARMED;
		graph->has_dormant |= graph->is_dormant[channel];
		if (graph->channels[channel].to != NO_INDEX) {
			uint32_t mbps = link_data_mbps(port->rate);

			graph->mbps[channel] = mbps ? mbps : link_data_mbps(usual_rate);
		} else if (port->peer != NO_INDEX && port_peer_switch(fabric, port) == NO_INDEX) {
			add_host(graph, at, port->number, port_peer(fabric, port));
		} else if (port->peer == NO_INDEX &&
			   port_info_get(port->info, FIELD_STATE) == PORT_ACTIVE) {
			/* By what the switch said: a cable that is only thought away is no exit. */
			graph->is_exit[channel] = true;
			VEC_PUSH(&graph->exits, channel);
		}
	}
}

static void find_components(struct graph *graph)
{
	SCRATCH uint32_t *forest = index_sequence(graph->switch_count);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		FOR_EACH_LINK (channel, graph, at)
			if (channel->to < at && !channel->avoided)
				components_join(forest, at, channel->to);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t lowest = component_of(forest, at);

		graph->component[at] =
			lowest == at ? graph->component_count++ : graph->component[lowest];
	}
}

static void count_crossings_to(const struct graph *graph, const index_vec *bridges,
			       uint16_t *crossings)
{
	for (bool shorter = true; shorter;) {
		shorter = false;
		VEC_FOREACH (bridge, bridges) {
			const struct channel *channel = &graph->channels[*bridge];
			uint16_t *from = &crossings[graph->component[channel->from]];
			unsigned through = crossings[graph->component[channel->to]] + 1u;

			if (through < *from) {
				*from = through;
				shorter = true;
			}
		}
	}
}

static void count_crossings(struct graph *graph)
{
	size_t count = graph->component_count;
	SCRATCH index_vec bridges = { 0 };

	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		if (graph->channels[channel].avoided)
			VEC_PUSH(&bridges, channel);
	graph->crossings = ARENA_NEW(&graph->arena, uint16_t, count * count);
	memset(graph->crossings, 0xff, count * count * sizeof(*graph->crossings));
	for (size_t component = 0; component < count; component++) {
		graph->crossings[component * count + component] = 0;
		count_crossings_to(graph, &bridges, graph->crossings + component * count);
	}
}

void graph_init_with_lids(struct graph *graph, const struct fabric *fabric, uint16_t top_lid)
{
	struct arena *arena = &graph->arena;
	uint32_t switches = fabric->switches.count;

	graph_init(graph, fabric, NULL);
	graph->top_lid = top_lid;
	if (fabric->manager_port != NO_INDEX)
		graph->manager_lid = fabric_port(fabric, fabric->manager_port)->lid;
	graph->mbps = ARENA_NEW(arena, uint32_t, graph->channel_count);
	graph->destinations = ARENA_NEW(arena, struct destination, top_lid + 1u);
	graph->senders = ARENA_NEW(arena, uint32_t, switches);
	graph->is_sender = ARENA_NEW(arena, bool, switches);
	graph->is_exit = ARENA_NEW(arena, bool, graph->channel_count);
	graph->is_dormant = ARENA_NEW(arena, bool, graph->channel_count);
	graph->is_silent = ARENA_NEW(arena, bool, switches);
	graph->component = ARENA_NEW(arena, uint32_t, switches);
	for (uint32_t at = 0; at < switches; at++)
		add_switch(graph, at);
	find_components(graph);
	count_crossings(graph);
}

static uint64_t end_identity(const struct graph *graph, const struct channel *channel)
{
	return hash_mix(graph_node(graph, channel->from)->guid) + channel->port;
}

uint64_t graph_channel_identity(const struct graph *graph, uint32_t index)
{
	const struct channel *channel = &graph->channels[index];
	uint64_t ends = hash_mix(end_identity(graph, channel)) +
			end_identity(graph, &graph->channels[channel->reverse]);

	return hash_mix(ends) + graph->mbps[index] * 2ull + channel->avoided;
}
