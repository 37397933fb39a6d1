/* The part of the live model that can be planned for.
 *
 * A sick node that carries traffic stays in, as it is: taking its routes away would stop jobs
 * that it still serves. Any other sick node is left out, and so is whatever lies only behind it. */
#include "sm/state.h"

static bool agent_is_usable(const struct sm *sm, const struct agent *agent)
{
	return agent->present && agent->complete &&
	       (!agent_is_sick(sm, agent) || agent_carries_traffic(sm, agent));
}

static bool end_can_be_activated(const struct sm *sm, uint32_t port)
{
	const struct port_watch *watch = watch_of(sm, port);

	return live_port(sm, port)->state != PORT_DOWN && !watch->problem &&
	       !agent_is_sick(sm, watch->agent);
}

static bool link_is_usable(const struct sm *sm, uint32_t port)
{
	uint32_t peer = live_port(sm, port)->peer;

	if (peer == NO_INDEX || !agent_is_usable(sm, watch_of(sm, peer)->agent))
		return false;
	if (live_port(sm, port)->state == PORT_ACTIVE && live_port(sm, peer)->state == PORT_ACTIVE)
		return true;
	return end_can_be_activated(sm, port) && end_can_be_activated(sm, peer);
}

struct selection {
	bool *nodes, *agents, *cables;
	index_vec queue;
};

static void select_agent(struct selection *selection, const struct agent *agent)
{
	if (selection->agents[agent->index])
		return;
	selection->agents[agent->index] = selection->nodes[agent->node] = true;
	VEC_PUSH(&selection->queue, agent->index);
}

static void select_usable(const struct sm *sm, struct selection *selection)
{
	select_agent(selection, sm->root);
	for (size_t next = 0; agent_is_usable(sm, sm->root) && next < selection->queue.count;
	     next++) {
		const struct agent *agent = sm->agents.items[selection->queue.items[next]];

		for (uint32_t port = agent->port; port <= agent_last_port(sm, agent); port++)
			if (!selection->cables[port] && link_is_usable(sm, port)) {
				selection->cables[port] =
					selection->cables[live_port(sm, port)->peer] = true;
				select_agent(selection, agent_behind(sm, port));
			}
	}
}

static void trim_node(const struct sm *sm, const struct selection *selection,
		      const struct node *live, struct fabric *snapshot, struct node *copy)
{
	for (unsigned number = 0; number <= live->port_count; number++) {
		const struct agent *agent = watch_of(sm, live->first_port + number)->agent;
		struct port *port = node_port(snapshot, copy, number);

		if (!selection->cables[live->first_port + number])
			fabric_disconnect(snapshot, copy->first_port + number);
		if (!agent || agent->port != live->first_port + number)
			continue;
		if (selection->agents[agent->index]) {
			copy->silent |= agent_is_sick(sm, agent);
		} else {
			port->lid = 0;
			if (fabric_find_end_port(snapshot, port->guid) == copy->first_port + number)
				map_remove(&snapshot->port_by_guid, port->guid);
		}
	}
}

struct fabric *sm_snapshot(const struct sm *sm)
{
	if (!sm->root)
		return fabric_create();

	uint32_t *moved = NEW_ARRAY(uint32_t, sm->live->nodes.count);
	struct selection selection = {
		.nodes = NEW_ARRAY(bool, sm->live->nodes.count),
		.agents = NEW_ARRAY(bool, sm->agents.count),
		.cables = NEW_ARRAY(bool, sm->live->ports.count),
	};

	select_usable(sm, &selection);

	struct fabric *snapshot = fabric_subset(sm->live, selection.nodes, moved);
	for (uint32_t node = 0; node < sm->live->nodes.count; node++)
		if (moved[node] != NO_INDEX)
			trim_node(sm, &selection, fabric_node(sm->live, node), snapshot,
				  fabric_node(snapshot, moved[node]));
	free(moved);
	free(selection.nodes);
	free(selection.agents);
	free(selection.cables);
	VEC_FREE(&selection.queue);
	return snapshot;
}

static void refresh_node(const struct sm *sm, struct fabric *fabric, const struct node *node)
{
	uint32_t index = fabric_find_node(sm->live, node->guid);
	const struct node *live = index == NO_INDEX ? NULL : fabric_node(sm->live, index);

	if (!live || live->port_count != node->port_count || live->type != node->type)
		return;
	if (node->type == NODE_SWITCH)
		memcpy(fabric->switches.items[node->switch_index].info,
		       sm->live->switches.items[live->switch_index].info, SWITCH_INFO_BYTES);
	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port *from = node_port(sm->live, live, number);
		struct port *to = node_port(fabric, node, number);

		memcpy(to->info, from->info, sizeof(to->info));
		to->state = from->state;
		to->capabilities = from->capabilities;
	}
}

struct subnet *sm_refreshed(const struct sm *sm, const struct subnet *subnet)
{
	struct fabric *fabric = fabric_clone(subnet->fabric);

	VEC_FOREACH (node, &fabric->nodes)
		refresh_node(sm, fabric, node);
	return subnet_create(fabric, tables_retain(subnet->tables), &subnet->settings);
}
