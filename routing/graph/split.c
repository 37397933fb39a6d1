/* Chooses the links that routes may use, and splits the fabric into a graph for each component. */
#include "fabric/components.h"
#include "routing/graph/engine.h"

/* The fabric's switches, in the components that the links chosen so far give. */
struct splitter {
	const struct fabric *fabric;
	uint32_t *by_guid; /* the switches in that order */
	uint32_t *forest;
	bool *has_hosts; /* by component */
	bool *usable;	 /* by port */
};

static int by_switch_guid(const void *a, const void *b, void *fabric)
{
	return COMPARE(switch_node(fabric, *(const uint32_t *)a)->guid,
		       switch_node(fabric, *(const uint32_t *)b)->guid);
}

/* Takes the cables with no reason for avoidance beyond `tolerated`, if they join two components.
 * Hosts get all such cables, for the bandwidth. A bare switch gets one, so nothing passes through
 * it. */
static void admit_cables(struct splitter *splitter, unsigned tolerated)
{
	const struct fabric *fabric = splitter->fabric;
	uint32_t count = fabric->switches.count;
	SCRATCH uint32_t *before = xmemdup(splitter->forest, count * sizeof(*before));
	SCRATCH bool *had_hosts = xmemdup(splitter->has_hosts, count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t sw = splitter->by_guid[i];

		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw)) {
			uint32_t far = port_peer_switch(fabric, port);

			if (far == NO_INDEX || far == sw || splitter->usable[port->peer] ||
			    (port->avoid | port_peer(fabric, port)->avoid) & ~tolerated)
				continue;

			uint32_t a = component_of(splitter->forest, sw),
				 old_a = component_of(before, sw);
			uint32_t b = component_of(splitter->forest, far),
				 old_b = component_of(before, far);
			bool joins_hosts = old_a != old_b && had_hosts[old_a] && had_hosts[old_b];

			if (tolerated && a == b && !joins_hosts)
				continue;
			splitter->usable[port->peer] = true;
			splitter->usable[port_index(fabric, port)] = true;
			components_join(splitter->forest, a, b);
			splitter->has_hosts[MIN(a, b)] |= splitter->has_hosts[MAX(a, b)];
		}
	}
}

static void choose_cables(struct splitter *splitter, const ranked_host_vec *hosts)
{
	const struct fabric *fabric = splitter->fabric;
	unsigned reasons = 0;

	for (uint32_t sw = 0; sw < fabric->switches.count; sw++)
		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
			reasons |= port->avoid;
	VEC_FOREACH (host, hosts)
		splitter->has_hosts[host->switch_index] |= host->group != HOSTS_AGGREGATION;

	/* A link that is merely unwanted is safer than one about to be unplugged, or flapping. */
	admit_cables(splitter, 0);
	if (reasons) {
		admit_cables(splitter, AVOID_POLICY);
		admit_cables(splitter, AVOID_POLICY | AVOID_DRAINED);
		admit_cables(splitter, AVOID_POLICY | AVOID_DRAINED | AVOID_DAMPED);
		admit_cables(splitter, reasons);
	}
}

/* Fills in each switch's graph, and its number there. */
static graph_vec make_graphs(const struct splitter *splitter, uint32_t *owner, uint32_t *number)
{
	uint32_t count = splitter->fabric->switches.count;
	SCRATCH index_vec *members = NEW_ARRAY(index_vec, count);
	SCRATCH_MAP(owners);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t sw = splitter->by_guid[i];

		owner[sw] = map_number(&owners, component_of(splitter->forest, sw));
		number[sw] = members[owner[sw]].count;
		VEC_PUSH(&members[owner[sw]], sw);
	}

	graph_vec graphs = { NEW_ARRAY(struct graph, owners.count), owners.count };
	for (uint32_t i = 0; i < graphs.count; i++) {
		graph_init_part(&graphs.items[i], splitter->fabric, splitter->usable, &members[i],
				number);
		VEC_FREE(&members[i]);
	}
	return graphs;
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
	SCRATCH_ARENA(arena);
	SCRATCH uint32_t *by_guid = index_sequence(count), *forest = index_sequence(count);
	struct splitter splitter = { fabric, by_guid, forest, ARENA_NEW(&arena, bool, count),
				     ARENA_NEW(&arena, bool, fabric->ports.count) };
	uint32_t *owner = ARENA_NEW(&arena, uint32_t, count);
	uint32_t *number = ARENA_NEW(&arena, uint32_t, count);
	SCRATCH ranked_host_vec hosts = rank_hosts(fabric, options);

	qsort_r(splitter.by_guid, count, sizeof(uint32_t), by_switch_guid, (void *)fabric);
	choose_cables(&splitter, &hosts);

	graph_vec graphs = make_graphs(&splitter, owner, number);
	VEC_FOREACH (graph, &graphs) {
		graph->tables = tables;
		graph->effort = (double)graph->switch_count / count;
	}
	VEC_FOREACH (host, &hosts)
		graph_add_host(&graphs.items[owner[host->switch_index]], number[host->switch_index],
			       fabric_port(fabric, host->port), host->group);
	VEC_FOREACH (root, &options->roots)
		VEC_PUSH(&graphs.items[owner[*root]].roots, number[*root]);
	VEC_SORT(&graphs, largest_first);
	return graphs;
}

void graphs_free(graph_vec *graphs)
{
	VEC_FOREACH (graph, graphs)
		graph_free(graph);
	VEC_FREE(graphs);
}
