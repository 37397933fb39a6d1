/* Chooses the cables that routes may use, and splits the fabric into a graph for each piece. */
#include "fabric/components.h"
#include "routing/graph/graph.h"

#include <string.h>

/* The fabric's switches, in sets that the chosen cables join. */
struct splitter {
	const struct fabric *fabric;
	uint32_t *by_guid; /* the switches in that order */
	uint32_t *parent;  /* by switch: a union-find forest */
	bool *has_hosts;   /* by the root of a set */
	bool *usable;	   /* by port */
	uint32_t *piece;   /* by switch */
	uint32_t *local;   /* by switch: its number in its piece */
};

static int by_switch_guid(const void *a, const void *b, void *fabric)
{
	return COMPARE(switch_node(fabric, *(const uint32_t *)a)->guid,
		       switch_node(fabric, *(const uint32_t *)b)->guid);
}

/* Takes the cables with no reason for avoidance beyond `tolerated`, if they join two sets. Hosts
 * get all such cables, for the bandwidth. A bare switch gets one, so nothing passes through it. */
static void admit_cables(struct splitter *splitter, unsigned tolerated)
{
	const struct fabric *fabric = splitter->fabric;
	uint32_t count = fabric->switches.count;
	uint32_t *before = xmemdup(splitter->parent, count * sizeof(*before));
	bool *had_hosts = xmemdup(splitter->has_hosts, count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t sw = splitter->by_guid[i];

		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw)) {
			uint32_t far = port_peer_switch(fabric, port);

			if (far == NO_INDEX || far == sw || splitter->usable[port->peer] ||
			    (port->avoid | port_peer(fabric, port)->avoid) & ~tolerated)
				continue;

			uint32_t a = component_of(splitter->parent, sw),
				 old_a = component_of(before, sw);
			uint32_t b = component_of(splitter->parent, far),
				 old_b = component_of(before, far);
			bool joins_hosts = old_a != old_b && had_hosts[old_a] && had_hosts[old_b];

			if (tolerated && a == b && !joins_hosts)
				continue;
			splitter->usable[port->peer] = true;
			splitter->usable[port_index(fabric, port)] = true;
			components_join(splitter->parent, a, b);
			splitter->has_hosts[MIN(a, b)] |= splitter->has_hosts[MAX(a, b)];
		}
	}
	free(before);
	free(had_hosts);
}

static uint32_t switch_of_host(const struct fabric *fabric, uint32_t port)
{
	return port_peer_switch(fabric, fabric_port(fabric, port));
}

static void choose_cables(struct splitter *splitter, const struct ranked_hosts *hosts)
{
	const struct fabric *fabric = splitter->fabric;
	uint32_t count = fabric->switches.count;
	unsigned reasons = 0;

	for (uint32_t sw = 0; sw < count; sw++) {
		splitter->by_guid[sw] = splitter->parent[sw] = sw;
		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
			reasons |= port->avoid;
	}
	qsort_r(splitter->by_guid, count, sizeof(uint32_t), by_switch_guid, (void *)fabric);
	for (uint32_t rank = 0; rank < hosts->first[HOSTS_AGGREGATION]; rank++)
		splitter->has_hosts[switch_of_host(fabric, hosts->ports.items[rank])] = true;

	/* A link that is merely unwanted is safer than one about to be unplugged, or flapping. */
	admit_cables(splitter, 0);
	if (reasons) {
		admit_cables(splitter, AVOID_POLICY);
		admit_cables(splitter, AVOID_POLICY | AVOID_DRAINED);
		admit_cables(splitter, AVOID_POLICY | AVOID_DRAINED | AVOID_DAMPED);
	}
}

static void number_switches(struct splitter *splitter, graph_vec *graphs)
{
	uint32_t count = splitter->fabric->switches.count;

	VEC_RESERVE(graphs, 1);
	memset(splitter->piece, 0xff, count * sizeof(*splitter->piece));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t sw = splitter->by_guid[i], root = component_of(splitter->parent, sw);

		if (splitter->piece[root] == NO_INDEX) {
			splitter->piece[root] = graphs->count;
			VEC_PUSH(graphs, (struct graph){ .fabric = splitter->fabric });
		}
		splitter->piece[sw] = splitter->piece[root];
		splitter->local[sw] = graphs->items[splitter->piece[sw]].switch_count++;
	}
	VEC_FOREACH (graph, graphs) {
		graph->fabric_switch = NEW_ARRAY(uint32_t, graph->switch_count);
		graph->first_channel = NEW_ARRAY(uint32_t, graph->switch_count + 1);
		graph->senders = NEW_ARRAY(uint32_t, graph->switch_count);
	}
	for (uint32_t sw = 0; sw < count; sw++)
		graphs->items[splitter->piece[sw]].fabric_switch[splitter->local[sw]] = sw;
}

static void add_channels(const struct splitter *splitter, struct graph *graph, uint32_t *by_port)
{
	const struct fabric *fabric = graph->fabric;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		FOR_EACH_PORT (port, fabric, graph_node(graph, sw))
			if (splitter->usable[port_index(fabric, port)])
				by_port[port_index(fabric, port)] = graph->channel_count++;
		graph->first_channel[sw + 1] = graph->channel_count;
	}
	graph->channels = NEW_ARRAY(struct channel, graph->channel_count);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		FOR_EACH_PORT (port, fabric, graph_node(graph, sw))
			if (splitter->usable[port_index(fabric, port)])
				graph->channels[by_port[port_index(fabric, port)]] =
					(struct channel){
						.from = sw,
						.to = splitter->local[port_peer_switch(fabric,
										       port)],
						.reverse = by_port[port->peer],
						.rate = port_gbps(port),
						.port = port->number,
					};
}

static void index_slots(struct graph *graph)
{
	graph->slot = xcalloc(graph->switch_count, sizeof(*graph->slot));
	for (uint32_t c = 0; c < graph->channel_count; c++) {
		const struct channel *channel = &graph->channels[c];

		graph->slot[channel->from][channel->port] = c - graph->first_channel[channel->from];
	}
}

static void add_hosts(const struct splitter *splitter, graph_vec *graphs,
		      const struct ranked_hosts *hosts, enum host_group group)
{
	const struct fabric *fabric = splitter->fabric;

	for (uint32_t rank = hosts->first[group]; rank < hosts->first[group + 1]; rank++) {
		const struct port *port = fabric_port(fabric, hosts->ports.items[rank]);
		uint32_t sw = port_peer_switch(fabric, port);
		struct graph *graph = &graphs->items[splitter->piece[sw]];
		struct host host = {
			.sw = splitter->local[sw],
			.rate = port_gbps(port),
			.lid = port->lid,
			.lid_count = 1 << port->lmc,
			.port = port_peer(fabric, port)->number,
		};

		VEC_PUSH(&graph->hosts, host);
		graph->senders[host.sw] += group != HOSTS_AGGREGATION;
	}
	VEC_FOREACH (graph, graphs)
		graph->first_host[group + 1] = graph->hosts.count;
}

static int largest_first(const void *left, const void *right)
{
	const struct graph *a = left, *b = right;
	int order = COMPARE(b->hosts.count, a->hosts.count);

	return order ? order : COMPARE(graph_node(a, 0)->guid, graph_node(b, 0)->guid);
}

graph_vec graphs_create(const struct fabric *fabric, const struct routing_options *options,
			struct tables *tables)
{
	uint32_t count = fabric->switches.count;
	struct splitter splitter = {
		.fabric = fabric,
		.by_guid = NEW_ARRAY(uint32_t, count),
		.parent = NEW_ARRAY(uint32_t, count),
		.has_hosts = NEW_ARRAY(bool, count),
		.usable = NEW_ARRAY(bool, fabric->ports.count),
		.piece = NEW_ARRAY(uint32_t, count),
		.local = NEW_ARRAY(uint32_t, count),
	};
	struct ranked_hosts hosts = rank_hosts(fabric, options);
	uint32_t *channel_by_port = NEW_ARRAY(uint32_t, fabric->ports.count);
	graph_vec graphs = { 0 };

	choose_cables(&splitter, &hosts);
	number_switches(&splitter, &graphs);
	VEC_FOREACH (graph, &graphs) {
		graph->tables = tables;
		graph->effort = (double)graph->switch_count / count;
		add_channels(&splitter, graph, channel_by_port);
		index_slots(graph);
	}
	for (unsigned group = 0; group < HOST_GROUPS; group++)
		add_hosts(&splitter, &graphs, &hosts, group);
	VEC_FOREACH (root, &options->roots)
		VEC_PUSH(&graphs.items[splitter.piece[*root]].roots, splitter.local[*root]);
	VEC_SORT(&graphs, largest_first);

	VEC_FREE(&hosts.ports);
	free(channel_by_port);
	free(splitter.by_guid);
	free(splitter.parent);
	free(splitter.has_hosts);
	free(splitter.usable);
	free(splitter.piece);
	free(splitter.local);
	return graphs;
}

void graphs_free(graph_vec *graphs)
{
	VEC_FOREACH (graph, graphs) {
		free(graph->fabric_switch);
		free(graph->first_channel);
		free(graph->channels);
		free(graph->slot);
		free(graph->senders);
		VEC_FREE(&graph->hosts);
		VEC_FREE(&graph->roots);
	}
	VEC_FREE(graphs);
}
