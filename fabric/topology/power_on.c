/* Fills in what neither a file nor a recipe says. */
#include "fabric/topology/draft.h"

static struct link_rate fastest_cable(const struct fabric *fabric, const struct node *node)
{
	struct link_rate fastest = { 4, SPEED_SDR };

	FOR_EACH_PORT (port, fabric, node)
		if (link_data_mbps(port->rate) > link_data_mbps(fastest))
			fastest = port->rate;
	return fastest;
}

static void activate(struct port *port)
{
	port->state = PORT_ACTIVE;
	port->best_rate = port->rate;
	port->mtu = port->mtu_cap;
	port->vls = port->vl_cap;
}

static void power_on_node(struct fabric *fabric, const struct node *node)
{
	struct link_rate fastest = fastest_cable(fabric, node);
	uint32_t capabilities =
		CAP_SL_MAPPING | (fastest.speed >= SPEED_FDR ? CAP_EXTENDED_SPEEDS : 0);

	FOR_EACH_PORT (port, fabric, node) {
		port->best_rate = fastest;
		if (port->peer != NO_INDEX)
			activate(port);
		if (node->type != NODE_SWITCH)
			port->capabilities = capabilities | CAP_CLIENT_REREGISTER;
	}
	if (node->type == NODE_SWITCH) {
		struct port *port = node_port(fabric, node, 0);

		port->rate = fastest;
		port->capabilities = capabilities | CAP_MULTICAST_FDB_TOP;
		activate(port);
	}
}

void topology_power_on(struct fabric *fabric)
{
	VEC_FOREACH (node, &fabric->nodes)
		power_on_node(fabric, node);
	if (fabric->manager_port == NO_INDEX)
		fabric->manager_port = topology_first_host(fabric);
}

uint32_t topology_first_host(const struct fabric *fabric)
{
	VEC_FOREACH (port, &fabric->ports) {
		const struct node *node = port_node(fabric, port);

		if (port->peer != NO_INDEX && node->type == NODE_CA && !node_is_aggregation(node))
			return port_index(fabric, port);
	}
	FOR_EACH_END_PORT (port, fabric)
		return port_index(fabric, port);
	return NO_INDEX;
}
