#include "routing/repair/layout.h"

#include "fabric/components.h"

#include <string.h>

/* For a cable whose rate is not known. */
static const struct link_rate usual_rate = { .lanes = 4, .speed = SPEED_QDR };

static void number_channels(struct layout *layout)
{
	layout->first_channel = ARENA_NEW(&layout->arena, uint32_t, layout->switch_count + 1);
	for (uint32_t at = 0; at < layout->switch_count; at++) {
		unsigned ports = switch_node(layout->fabric, at)->port_count;

		layout->first_channel[at + 1] = layout->first_channel[at] + ports + 1;
		layout->most_ports = MAX(layout->most_ports, ports);
	}
	layout->channel_count = layout->first_channel[layout->switch_count];
}

static void add_destination(struct layout *layout, const struct port *port,
			    struct destination destination)
{
	if (!port->lid)
		return;
	for (unsigned lid = port->lid;
	     lid < port->lid + (1u << port->lmc) && lid <= layout->top_lid; lid++) {
		layout->destinations[lid] = destination;
		layout->host_lids += destination.kind == TO_HOST;
	}
}

static void add_host(struct layout *layout, uint32_t at, uint8_t number, const struct port *host)
{
	bool runs_jobs = !node_is_aggregation(port_node(layout->fabric, host));

	if (!layout->is_sender[at])
		layout->senders[layout->sender_count++] = at;
	layout->is_sender[at] = true;
	layout->job_hosts[at] += runs_jobs;
	add_destination(layout, host, (struct destination){ at, number, TO_HOST, runs_jobs });
}

static void add_switch(struct layout *layout, uint32_t at)
{
	const struct fabric *fabric = layout->fabric;
	const struct node *node = switch_node(fabric, at);

	layout->is_silent[at] = node->silent;
	add_destination(layout, node_port(fabric, node, 0),
			(struct destination){ at, 0, TO_SWITCH });
	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port *port = node_port(fabric, node, number);
		const struct port *peer = port_peer(fabric, port);
		uint32_t index = layout->first_channel[at] + number;
		uint32_t to = port_peer_switch(fabric, port);
		struct channel *channel = &layout->channels[index];

		*channel = (struct channel){ at, NO_INDEX, NO_INDEX, number };
		if (peer && to == NO_INDEX)
			add_host(layout, at, number, peer);
		if (to == NO_INDEX || to == at)
			continue;
		channel->to = to;
		channel->reverse = layout->first_channel[to] + peer->number;
		channel->avoided = port->avoid || peer->avoid;
		layout->mbps[index] = link_data_mbps(port->rate);
		if (!layout->mbps[index])
			layout->mbps[index] = link_data_mbps(usual_rate);
	}
}

static void find_islands(struct layout *layout)
{
	uint32_t *forest = index_sequence(layout->switch_count);

	for (uint32_t at = 0; at < layout->switch_count; at++)
		FOR_EACH_CHANNEL (channel, layout, at)
			if (channel->to < at && !channel->avoided)
				components_join(forest, at, channel->to);
	for (uint32_t at = 0; at < layout->switch_count; at++) {
		uint32_t lowest = component_of(forest, at);

		layout->island[at] = lowest == at ? layout->island_count++ : layout->island[lowest];
	}
	free(forest);
}

static void count_crossings_to(const struct layout *layout, const index_vec *bridges,
			       uint16_t *crossings)
{
	for (bool shorter = true; shorter;) {
		shorter = false;
		VEC_FOREACH (bridge, bridges) {
			const struct channel *channel = &layout->channels[*bridge];
			uint16_t *from = &crossings[layout->island[channel->from]];
			unsigned through = crossings[layout->island[channel->to]] + 1u;

			if (through < *from) {
				*from = through;
				shorter = true;
			}
		}
	}
}

static void count_crossings(struct layout *layout)
{
	size_t count = layout->island_count;
	index_vec bridges = { 0 };

	for (uint32_t channel = 0; channel < layout->channel_count; channel++)
		if (layout->channels[channel].avoided)
			VEC_PUSH(&bridges, channel);
	layout->crossings = ARENA_NEW(&layout->arena, uint16_t, count * count);
	memset(layout->crossings, 0xff, count * count * sizeof(*layout->crossings));
	for (size_t island = 0; island < count; island++) {
		layout->crossings[island * count + island] = 0;
		count_crossings_to(layout, &bridges, layout->crossings + island * count);
	}
	VEC_FREE(&bridges);
}

void layout_init(struct layout *layout, const struct fabric *fabric, uint16_t top_lid)
{
	struct arena *arena = &layout->arena;
	uint32_t switches = fabric->switches.count;

	*layout = (struct layout){ .fabric = fabric, .switch_count = switches, .top_lid = top_lid };
	if (fabric->manager_port != NO_INDEX)
		layout->manager_lid = fabric_port(fabric, fabric->manager_port)->lid;
	number_channels(layout);
	layout->channels = ARENA_NEW(arena, struct channel, layout->channel_count);
	layout->mbps = ARENA_NEW(arena, uint32_t, layout->channel_count);
	layout->destinations = ARENA_NEW(arena, struct destination, top_lid + 1u);
	layout->senders = ARENA_NEW(arena, uint32_t, switches);
	layout->is_sender = ARENA_NEW(arena, bool, switches);
	layout->is_silent = ARENA_NEW(arena, bool, switches);
	layout->job_hosts = ARENA_NEW(arena, uint32_t, switches);
	layout->island = ARENA_NEW(arena, uint32_t, switches);
	for (uint32_t at = 0; at < switches; at++)
		add_switch(layout, at);
	find_islands(layout);
	count_crossings(layout);
}

void layout_free(struct layout *layout)
{
	arena_free(&layout->arena);
}

static uint64_t end_identity(const struct layout *layout, const struct channel *channel)
{
	return hash_mix(switch_node(layout->fabric, channel->from)->guid) + channel->port;
}

uint64_t layout_channel_identity(const struct layout *layout, uint32_t index)
{
	const struct channel *channel = &layout->channels[index];
	uint64_t ends = hash_mix(end_identity(layout, channel)) +
			end_identity(layout, &layout->channels[channel->reverse]);

	return hash_mix(ends) + layout->mbps[index] * 2ull + channel->avoided;
}

static bool covers_switches(const struct layout *a, const struct layout *b)
{
	for (uint32_t at = 0; at < a->switch_count; at++) {
		const struct node *x = switch_node(a->fabric, at), *y = switch_node(b->fabric, at);

		if (x->guid != y->guid || x->epoch != y->epoch || x->port_count != y->port_count ||
		    (x->silent && !y->silent) || (b->is_sender[at] && !a->is_sender[at]))
			return false;
	}
	return true;
}

bool layout_same_cables(const struct layout *a, const struct layout *b)
{
	for (uint32_t index = 0; index < a->channel_count; index++) {
		const struct channel *x = &a->channels[index], *y = &b->channels[index];

		if (x->reverse != y->reverse || x->avoided != y->avoided ||
		    a->mbps[index] != b->mbps[index])
			return false;
	}
	return true;
}

static bool covers_destinations(const struct layout *a, const struct layout *b)
{
	for (unsigned lid = 0; lid <= a->top_lid; lid++) {
		const struct destination *x = &a->destinations[lid], *y = &b->destinations[lid];

		if (y->kind == TO_NOBODY)
			continue;
		if (x->kind != y->kind || x->last_switch != y->last_switch ||
		    x->last_port != y->last_port)
			return false;
	}
	return true;
}

bool layout_covers(const struct layout *a, const struct layout *b)
{
	return a->switch_count == b->switch_count && a->top_lid == b->top_lid &&
	       covers_switches(a, b) && covers_destinations(a, b);
}
