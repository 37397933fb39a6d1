#include "routing/repair/unseen.h"

#include "mad/wire/port_info.h"
#include "routing/repair/reach.h"

struct unseen {
	const struct graph *graph;
	const struct tables *installed, *wanted; /* of one size */
	struct turns *turns;
	struct reach reach;
	VEC(const struct port *) ports;
};

/* Goes by what the switch said, since a cable that is only thought away has nothing behind it. */
bool leads_to_unknown(const struct port *port)
{
	return port->peer == NO_INDEX && port_info_get(port->info, FIELD_STATE) == PORT_ACTIVE;
}

static uint32_t switch_of(const struct unseen *unseen, const struct port *port)
{
	return port_node(unseen->graph->fabric, port)->switch_index;
}

/* Admits the turns from the queued switches to a LID, by any mixture of old and new entries. */
static bool admit_queued(struct unseen *unseen, unsigned lid)
{
	struct mixture mixture = { unseen->installed->ports + lid, unseen->wanted->ports + lid,
				   unseen->wanted->stride };

	return reach_admit(&unseen->reach, &mixture, unseen->turns);
}

/* Whether packets for a LID are harmless, given that they leave by one of the ports. */
static bool admit_leaving(struct unseen *unseen, unsigned lid)
{
	const struct graph *graph = unseen->graph;

	/* Those for a known host may come back in by any other such port. */
	if (graph->destinations[lid].kind != TO_NOBODY)
		return graph->destinations[lid].kind == TO_SWITCH || unseen->ports.count == 1;
	reach_from_senders(&unseen->reach);
	VEC_FOREACH (port, &unseen->ports)
		reach_from(&unseen->reach, switch_of(unseen, *port));
	return admit_queued(unseen, lid);
}

static bool admit_port(struct unseen *unseen, const struct port *port)
{
	const struct graph *graph = unseen->graph;
	uint32_t at = switch_of(unseen, port);
	const uint8_t *installed = tables_row(unseen->installed, at);

	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		if (installed[lid] == port->number && !admit_leaving(unseen, lid))
			return false;
		if (graph->is_sender[at] || graph->destinations[lid].kind != TO_HOST)
			continue;
		reach_from(&unseen->reach, at);
		if (!admit_queued(unseen, lid))
			return false;
	}
	return true;
}

const struct port *unseen_risk(const struct graph *graph, const struct tables *installed,
			       const struct tables *wanted, struct turns *turns)
{
	SCRATCH_ARENA(scratch);
	struct unseen unseen = { graph, installed, wanted, turns, reach_create(&scratch, graph) };
	const struct port *risk = NULL;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		FOR_EACH_PORT (port, graph->fabric, graph_node(graph, at))
			if (leads_to_unknown(port))
				VEC_PUSH(&unseen.ports, port);
	for (size_t i = 0; !risk && i < unseen.ports.count; i++)
		if (!admit_port(&unseen, unseen.ports.items[i]))
			risk = unseen.ports.items[i];
	VEC_FREE(&unseen.ports);
	return risk;
}

static bool is_unread(const struct graph *graph, const struct tables *installed,
		      const struct node *node)
{
	/* Any table that was read or written leads the switch's own LID to its port 0. */
	return graph->is_silent[node->switch_index] &&
	       tables_port(installed, node->switch_index, node_port(graph->fabric, node, 0)->lid) !=
		       0;
}

const struct node *unseen_table(const struct graph *graph, const struct tables *installed)
{
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (is_unread(graph, installed, graph_node(graph, at)))
			return graph_node(graph, at);
	return NULL;
}

bool is_surely_broken(const struct graph *graph, const struct tables *installed, uint32_t at,
		      unsigned lid)
{
	const struct fabric *fabric = graph->fabric;
	struct path path;

	if (tables_walk(fabric, installed, switch_node(fabric, at)->first_port, lid, &path))
		return false;

	const struct node *last = port_node(fabric, fabric_port(fabric, path.last_port));
	if (last->type != NODE_SWITCH)
		return true;
	if (path.end == PATH_NO_CABLE)
		return !leads_to_unknown(
			node_port(fabric, last, tables_port(installed, last->switch_index, lid)));
	return path.end != PATH_NO_ROUTE || !is_unread(graph, installed, last);
}
