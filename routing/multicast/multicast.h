/* Multicast trees, and a safe way from the installed ones to them.
 *
 * A tree follows shortest paths from a root that is as near to its farthest member as any switch.
 * In a fat tree, multicast therefore goes up and then down, like unicast. An installed tree that is
 * as good is only pruned, whoever wrote it; any other is grown again along its own cables where
 * those will do. The result depends on nothing but the input, and planning it again changes
 * nothing. */
#pragma once

#include "fabric/multicast_tree.h"
#include "routing/multicast/planner.h"

struct multicast_member {
	uint64_t port_guid; /* of an end port; one that the fabric lacks is skipped */
	bool receives;
};

typedef VEC(struct multicast_member) multicast_member_vec;

/* Fills in the trees of `change`, given its MLID. `installed` has every port that a switch may be
 * forwarding to. The planner keeps what it has worked out, so one thread uses it at a time. */
void multicast_plan(struct multicast_planner *planner, const struct multicast_tree *installed,
		    const multicast_member_vec *members, struct multicast_change *change);

/* Appends the members that a tree seems to be for, when nothing else is known of them. */
void multicast_infer_members(const struct fabric *fabric, const struct multicast_tree *tree,
			     multicast_member_vec *members);
