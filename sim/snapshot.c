#include "sim/snapshot.h"

#include "fabric/components.h"
#include "fabric/port_tables.h"
#include "sim/internal.h"

static void copy_pkeys(struct fabric *fabric, struct port *port, const struct sma_node *sma)
{
	unsigned count = MAX(sma->ports[port->number].pkeys.size / sizeof(uint16_t), 1);
	SCRATCH uint16_t *keys = NEW_ARRAY(uint16_t, count);

	for (unsigned index = 0; index < count; index++)
		keys[index] = sma_pkey(sma, port->number, index);
	port_set_pkeys(fabric, port, keys, count);
}

static void copy_port(const struct sim *sim, struct fabric *fabric, uint32_t index)
{
	struct port *port = fabric_port(fabric, index);
	const struct sma_port *held = sim_port(sim, index);

	if (held->state == SMA_DOWN)
		fabric_disconnect(fabric, index);
	port->state = held->state;
	port->rate = held->rate;
	port->best_rate = held->best_rate;
	port->mtu = held->mtu;
	port->vls = held->vls;
	port->enforce_partitions = held->enforce_inbound && held->enforce_outbound;
	port->lid = port_is_end(fabric, port) ? sim_end_port(sim, index)->lid : 0;
	port->lmc = port_is_end(fabric, port) ? sim_end_port(sim, index)->lmc : 0;
	if (port->peer != NO_INDEX || port_is_end(fabric, port))
		copy_pkeys(fabric, port, sim_node(sim, port->node));
}

/* Only switches pass an SMP on, so this also cuts the cables of hosts that none would cross. */
static bool *reachable_nodes(struct fabric *fabric, const bool *left_out)
{
	const struct port *start = fabric_port(fabric, fabric->manager_port);
	bool *reached = NEW_ARRAY(bool, fabric->nodes.count);

	VEC_FOREACH (port, &fabric->ports)
		if ((left_out && left_out[port->node] && port->node != start->node) ||
		    (port_is_host(fabric, port) && port_peer_switch(fabric, port) == NO_INDEX &&
		     port != start && port_peer(fabric, port) != start))
			fabric_disconnect(fabric, port_index(fabric, port));

	SCRATCH uint32_t *components = fabric_components(fabric, 0);
	for (uint32_t port = 0; port < fabric->ports.count; port++)
		reached[fabric_port(fabric, port)->node] |=
			components[port] == components[fabric->manager_port];
	return reached;
}

static struct tables *copy_tables(const struct sim *sim, const struct fabric *fabric)
{
	struct tables *tables = tables_create(fabric->switches.count, fabric_top_lid(fabric));

	for (uint32_t index = 0; index < fabric->switches.count; index++) {
		uint32_t node = fabric_find_node(sim->fabric, switch_node(fabric, index)->guid);
		const struct sma_switch *held = &sim_node(sim, node)->forwarding;
		size_t length = MIN(held->lft.size, MIN(held->lft_top, tables->top_lid) + 1u);

		if (length)
			memcpy(tables_row(tables, index), held->lft.bytes, length);
	}
	return tables;
}

struct subnet *sim_snapshot(const struct sim *sim, uint32_t seen_from, const bool *left_out)
{
	struct fabric *whole = fabric_clone(sim->fabric);

	whole->manager_port = seen_from;
	for (uint32_t port = 0; port < whole->ports.count; port++)
		copy_port(sim, whole, port);

	SCRATCH bool *reached = reachable_nodes(whole, left_out);
	struct fabric *fabric = fabric_subset(whole, reached, NULL);

	fabric_destroy(whole);
	return subnet_create(
		fabric, copy_tables(sim, fabric),
		&(struct subnet_settings){ .prefix = sim_end_port(sim, seen_from)->prefix });
}
