/* The part of the live model that can be planned for.
 *
 * An unresponsive node that carries traffic stays in, as it is: taking its routes away would stop
 * jobs that it still serves. Any other unresponsive node is left out, and so is whatever lies only
 * behind it. */
#include "sm/discovery/internal.h"

enum { PORTS_IN_A_TURN = 16384, SLOW_ONE_IN = 4 };

/* A repair should have the processor and the memory to itself. */
#define USUAL_REPAIR (200 * MILLISECONDS)

/* A copy must be taken in one turn of the loop, or it would mix two moments. Among 40,000 hosts it
 * is 40 MB, and the kernel takes several times longer to hand out that much than we to fill it. So
 * the memory for the next is made ready a little at a time. */
void snapshot_prepare(void *context)
{
	struct sm *sm = context;
	struct fabric *spare = sm->discovery->snapshot.spare;
	size_t wanted = sm->live->ports.count;
	size_t ready = MIN(spare->ports.count + PORTS_IN_A_TURN, wanted);

	VEC_RESERVE(&spare->ports, wanted);
	while (spare->ports.count < ready)
		spare->ports.items[spare->ports.count++].peer = NO_INDEX;
	VEC_RESERVE(&spare->nodes, sm->live->nodes.count);
	while (ready && spare->nodes.count <= live_port(sm, ready - 1)->node)
		spare->nodes.items[spare->nodes.count++].guid = 0;
	if (ready < wanted)
		timer_start(&sm->discovery->snapshot.prepare, 0);
}

static struct fabric *spare_take(struct sm *sm, usec_t next_after)
{
	struct fabric *taken = sm->discovery->snapshot.spare;

	sm->discovery->snapshot.spare = fabric_create();
	taken->ports.count = taken->nodes.count = 0;
	timer_start(&sm->discovery->snapshot.prepare, next_after);
	return taken;
}

static bool agent_is_usable(const struct sm *sm, const struct agent *agent)
{
	return agent->present && agent->complete &&
	       (!agent_is_unresponsive(sm, agent) || carries_traffic(sm, agent->port));
}

/* All that the search needs to know of a port, and of an agent. The search jumps about, and these
 * fit in the processor's cache where the ports and agents themselves would not. */
struct link_end {
	uint32_t peer, agent;
	bool usable, active, can_be_activated;
	bool selected;
};

struct candidate {
	uint32_t port, last_port, node;
	bool unresponsive;
	bool selected;
};

struct selection {
	struct link_end *ends;	      /* by port */
	struct candidate *candidates; /* by agent */
	bool *nodes;
};

static void gather(const struct sm *sm, const struct agent *agent, struct selection *selection)
{
	bool usable = agent_is_usable(sm, agent), unresponsive = agent_is_unresponsive(sm, agent);
	bool has_problems = sm->discovery->problems.all.count;

	selection->candidates[agent->index] =
		(struct candidate){ agent->port, agent->last_port, live_port(sm, agent->port)->node,
				    unresponsive };
	for (uint32_t port = agent->port; port <= agent->last_port; port++) {
		uint8_t state = live_port(sm, port)->state;

		selection->ends[port] = (struct link_end){
			.peer = live_port(sm, port)->peer,
			.agent = agent->index,
			.usable = usable,
			.active = state == PORT_ACTIVE,
			.can_be_activated = state != PORT_DOWN && !unresponsive &&
					    !(has_problems && watch_of(sm, port)->problem),
		};
	}
}

static bool link_is_usable(const struct link_end *near, const struct link_end *far)
{
	return near->usable && far->usable &&
	       ((near->active && far->active) || (near->can_be_activated && far->can_be_activated));
}

static void select_usable(const struct sm *sm, struct selection *selection)
{
	SCRATCH index_vec queue = { 0 };

	VEC_PUSH(&queue, sm->discovery->root->index);
	selection->candidates[sm->discovery->root->index].selected = true;
	for (size_t next = 0; next < queue.count; next++) {
		const struct candidate *agent = &selection->candidates[queue.items[next]];

		selection->nodes[agent->node] = true;
		for (uint32_t port = agent->port; port <= agent->last_port; port++) {
			struct link_end *near = &selection->ends[port];
			const struct link_end *far =
				near->peer == NO_INDEX ? NULL : &selection->ends[near->peer];

			near->selected = far && link_is_usable(near, far);
			if (!near->selected || selection->candidates[far->agent].selected)
				continue;
			selection->candidates[far->agent].selected = true;
			VEC_PUSH(&queue, far->agent);
		}
	}
}

/* Takes out what is not selected of an agent whose node is in the snapshot. */
static void trim_agent(const struct sm *sm, const struct link_end *ends,
		       const struct candidate *agent, struct fabric *snapshot, struct node *copy)
{
	bool is_whole = agent->selected && !agent->unresponsive;

	for (uint32_t port = agent->port; is_whole && port <= agent->last_port; port++)
		is_whole = ends[port].peer == NO_INDEX || ends[port].selected;
	if (is_whole)
		return;

	uint32_t shift = copy->first_port - fabric_node(sm->live, agent->node)->first_port;
	struct port *end_port = fabric_port(snapshot, agent->port + shift);

	for (uint32_t port = agent->port; port <= agent->last_port; port++)
		if (ends[port].peer != NO_INDEX && !ends[port].selected)
			fabric_disconnect(snapshot, port + shift);
	if (agent->selected) {
		copy->silent |= agent->unresponsive;
		return;
	}
	end_port->lid = 0;
	if (fabric_find_end_port(snapshot, end_port->guid) == agent->port + shift)
		map_remove(&snapshot->port_by_guid, end_port->guid);
}

/* Where many are slow, the cause is the manager's, and routing round them all would gain nothing.
 */
static bool few_switches_are_slow(const struct sm *sm)
{
	size_t slow = 0;

	VEC_FOREACH (agent, &sm->discovery->agents)
		slow += (*agent)->is_switch && agent_is_slow(*agent);
	return slow && slow <= MAX(sm->live->switches.count / SLOW_ONE_IN, 1);
}

static bool is_armed(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port->state == PORT_INIT && port_peer_switch(fabric, port) != NO_INDEX)
			return false;
	return true;
}

/* Setting up a slow switch can take minutes, for which an apply would otherwise wait. The manager's
 * own leaf cannot be done without. */
static void avoid_unready_links(const struct sm *sm, struct fabric *snapshot)
{
	VEC_FOREACH (each, &sm->discovery->agents) {
		const struct agent *agent = *each;
		uint32_t copy =
			agent->is_switch && agent_is_slow(agent) && agent->hops > 1
				? fabric_find_node(snapshot, live_node(sm, agent->port)->guid)
				: NO_INDEX;

		if (copy == NO_INDEX || is_armed(snapshot, fabric_node(snapshot, copy)))
			continue;
		FOR_EACH_PORT (port, snapshot, fabric_node(snapshot, copy))
			if (port->state != PORT_ACTIVE &&
			    port_peer_switch(snapshot, port) != NO_INDEX) {
				port->avoid |= AVOID_UNREADY;
				port_peer(snapshot, port)->avoid |= AVOID_UNREADY;
			}
	}
}

/* Those of a port that is left out, of an adapter whose other port is not. */
static struct fabric *without_stranded_virtual_ports(struct fabric *snapshot)
{
	bool any = false;

	FOR_EACH_VIRTUAL_PORT (port, snapshot)
		if (port_physical(snapshot, port)->peer == NO_INDEX) {
			fabric_remove_virtual_port(snapshot, port_index(snapshot, port));
			any = true;
		}
	if (!any)
		return snapshot;

	SCRATCH bool *all = memset(xmalloc(snapshot->nodes.count), true, snapshot->nodes.count);
	struct fabric *rest = fabric_subset(snapshot, all, NULL);
	fabric_destroy(snapshot);
	return rest;
}

struct fabric *sm_snapshot(struct sm *sm)
{
	if (!sm->discovery->root)
		return fabric_create();

	SCRATCH uint32_t *moved = NEW_ARRAY(uint32_t, sm->live->nodes.count);
	size_t agents = sm->discovery->agents.count;
	struct selection selection = {
		.ends = NEW_ARRAY(struct link_end, sm->live->ports.count),
		.candidates = NEW_ARRAY(struct candidate, agents),
		.nodes = NEW_ARRAY(bool, sm->live->nodes.count),
	};

	VEC_FOREACH (agent, &sm->discovery->agents)
		gather(sm, *agent, &selection);
	select_usable(sm, &selection);

	struct fabric *snapshot =
		fabric_copy_subset(spare_take(sm, 0), sm->live, selection.nodes, moved);
	for (const struct candidate *agent = selection.candidates; agents--; agent++)
		if (moved[agent->node] != NO_INDEX)
			trim_agent(sm, selection.ends, agent, snapshot,
				   fabric_node(snapshot, moved[agent->node]));
	if (few_switches_are_slow(sm))
		avoid_unready_links(sm, snapshot);
	free(selection.nodes);
	free(selection.candidates);
	free(selection.ends);
	return without_stranded_virtual_ports(snapshot);
}

static void refresh_port(struct port *to, const struct port *from)
{
	memcpy(to->info, from->info, sizeof(to->info));
	to->state = from->state;
	to->capabilities = from->capabilities;
}

static void refresh_switch(const struct sm *sm, struct fabric *fabric, const struct node *node,
			   const struct node *live)
{
	if (node->type == NODE_SWITCH)
		memcpy(fabric->switches.items[node->switch_index].info,
		       sm->live->switches.items[live->switch_index].info, SWITCH_INFO_BYTES);
}

static void refresh_node(const struct sm *sm, struct fabric *fabric, const struct node *node,
			 const struct node *live)
{
	if (live->port_count != node->port_count || live->type != node->type)
		return;
	refresh_switch(sm, fabric, node, live);
	for (unsigned number = 0; number <= node->port_count; number++)
		refresh_port(node_port(fabric, node, number), node_port(sm->live, live, number));
}

static void refresh_virtual_ports(const struct sm *sm, struct fabric *fabric)
{
	FOR_EACH_VIRTUAL_PORT (port, fabric) {
		uint32_t index = fabric_find_end_port(sm->live, port->guid);
		const struct port *live = index == NO_INDEX ? NULL : live_port(sm, index);

		port->state = live && live->vport ? live->state : PORT_DOWN;
		if (port->state != PORT_DOWN)
			memcpy(port_virtual(fabric, port)->description,
			       port_virtual(sm->live, live)->description, DESCRIPTION_BYTES);
	}
}

struct subnet *sm_refreshed(struct sm *sm, const struct subnet *subnet)
{
	struct fabric *fabric = fabric_copy(spare_take(sm, 0), subnet->fabric);
	uint32_t index = NO_INDEX;

	VEC_FOREACH (node, &fabric->nodes) {
		const struct node *next =
			++index < sm->live->nodes.count ? fabric_node(sm->live, index) : NULL;

		/* The hash would miss the cache. A node that has gone may still have the GUID. */
		if (!next || next->guid != node->guid || next->epoch != node->epoch)
			index = fabric_find_node(sm->live, node->guid);
		if (index != NO_INDEX)
			refresh_node(sm, fabric, node, fabric_node(sm->live, index));
	}
	refresh_virtual_ports(sm, fabric);
	return subnet_create(fabric, tables_retain(subnet->tables), &subnet->settings);
}

/* Finds each node of a plan in the live model, whose order it has. Returns how many are present. */
static uint32_t find_live_nodes(const struct sm *sm, const struct fabric *planned, uint32_t *live,
				bool *present)
{
	uint32_t count = 0;

	for (uint32_t index = 0, at = 0; index < planned->nodes.count; index++, at++) {
		const struct node *node = fabric_node(planned, index);

		while (at < sm->live->nodes.count && fabric_node(sm->live, at)->guid != node->guid)
			at++;
		if (at == sm->live->nodes.count)
			return 0;
		present[index] = node->type != NODE_SWITCH || sm_node_present(sm, at);
		if (present[index])
			live[count++] = at;
	}
	return count;
}

/* A host that a plan has left out cuts nothing else off. */
static bool follow_port(const struct sm *sm, struct port *to, const struct port *from)
{
	if (from->peer == NO_INDEX && from->number) {
		uint32_t node = to->node;

		/* The handles of its tables belong to the live model. */
		*to = *from;
		to->node = node;
		to->pkeys = to->qos = to->lid = 0;
		return true;
	}
	refresh_port(to, from);
	to->rate = from->rate;
	to->best_rate = from->best_rate;
	to->avoid = 0;
	if (to->peer != NO_INDEX)
		return from->state == PORT_ACTIVE;
	return from->peer == NO_INDEX || port_is_host(sm->live, from) ||
	       port_is_host(sm->live, live_port(sm, from->peer));
}

static bool follow_node(const struct sm *sm, struct fabric *fabric, const struct node *node,
			const struct node *live)
{
	if (live->epoch != node->epoch || live->port_count != node->port_count ||
	    live->type != node->type)
		return false;
	refresh_switch(sm, fabric, node, live);
	for (unsigned number = 0; number <= node->port_count; number++)
		if (!follow_port(sm, node_port(fabric, node, number),
				 node_port(sm->live, live, number)))
			return false;
	return true;
}

struct fabric *sm_remainder(struct sm *sm, const struct fabric *planned)
{
	SCRATCH uint32_t *live = NEW_ARRAY(uint32_t, planned->nodes.count);
	SCRATCH bool *present = NEW_ARRAY(bool, planned->nodes.count);
	uint32_t count = find_live_nodes(sm, planned, live, present);

	if (!count)
		return NULL;

	struct fabric *fabric =
		fabric_copy_subset(spare_take(sm, USUAL_REPAIR), planned, present, NULL);
	for (uint32_t index = 0; index < count; index++)
		if (!follow_node(sm, fabric, fabric_node(fabric, index),
				 fabric_node(sm->live, live[index]))) {
			fabric_destroy(fabric);
			return NULL;
		}
	refresh_virtual_ports(sm, fabric);
	return fabric;
}
