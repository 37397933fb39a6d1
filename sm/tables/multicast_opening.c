/* Before a link between switches goes Active, it is taken out of every multicast tree.
 *
 * A switch that could not be written to while the link was down still sends into it, and the rest
 * of the tree has grown round the gap. Opening the link would close a loop. */
#include "sm/tables/multicast_switch.h"

/* A tree of the ports that are about to be opened. */
static struct multicast_tree dormant_trunks(const struct fabric *fabric)
{
	struct multicast_tree dormant = { 0 };

	VEC_FOREACH (abilities, &fabric->switches) {
		const struct node *node = fabric_node(fabric, abilities->node);

		if (switch_is_blank(abilities))
			continue;
		FOR_EACH_PORT (port, fabric, node)
			if (port->state != PORT_ACTIVE &&
			    port_peer_switch(fabric, port) != NO_INDEX)
				multicast_tree_add(&dormant, node->guid, port->number);
	}
	return dormant;
}

bool multicast_has_trunks_to_open(const struct fabric *fabric)
{
	struct multicast_tree dormant = dormant_trunks(fabric);
	bool any = dormant.branches.count;

	multicast_tree_free(&dormant);
	return any;
}

/* Fills in `pruned` and returns true, if the tree has a dormant port. */
static bool prune(const struct multicast_tree *tree, const struct multicast_tree *dormant,
		  struct multicast_tree *pruned)
{
	bool any = false;

	VEC_FOREACH (branch, &tree->branches) {
		struct port_set kept = branch->ports;

		FOR_EACH_IN_PORT_SET (number, multicast_tree_ports(dormant, branch->guid))
			port_set_remove(&kept, number);
		if (!memcmp(&kept, &branch->ports, sizeof(kept)))
			continue;
		if (!any)
			*pruned = multicast_tree_clone(tree);
		any = true;
		multicast_tree_put(pruned, branch->guid, kept);
	}
	return any;
}

bool multicast_writer_prune(struct multicast_writer *writer, const struct fabric *fabric)
{
	struct multicast_tree dormant = dormant_trunks(fabric), pruned;
	VEC(struct multicast_change) changes = { 0 };

	for (unsigned i = 0; i < MLID_COUNT; i++)
		if (prune(&writer->installed.trees[i], &dormant, &pruned))
			VEC_PUSH(&changes,
				 (struct multicast_change){ LID_MULTICAST_FIRST + i, pruned,
							    multicast_tree_clone(&pruned) });

	bool any = changes.count;
	if (any)
		multicast_writer_apply(writer, changes.items, changes.count);
	multicast_tree_free(&dormant);
	VEC_FREE(&changes);
	return any;
}
