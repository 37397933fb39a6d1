/* A fabric as its builders think of it: leaves at the bottom, and tiers of switches above them.
 * It is for drawings, Slurm and cabling checks, so unlike routing it must make sense of a tree that
 * has been cabled wrongly. Any thread. */
#pragma once

#include "routing/graph/graph.h"

struct tiers {
	struct graph graph; /* its arena holds the arrays */
	unsigned count;
	bool is_tree;	 /* there are several, and next to no cable stays within one */
	uint32_t *tier;	 /* by switch index, like the next two; 0 for a leaf */
	uint32_t *group; /* equal within a pod or, in the top tier, within a plane */
	uint32_t *hosts; /* how many it has, without aggregation nodes */
};

struct tiers tiers_find(const struct fabric *fabric);
void tiers_free(struct tiers *tiers);

/* `other` is the index of the switch at the end of each cable that leads to one. */
#define FOR_EACH_NEIGHBOUR(other, fabric, index)                                            \
	FOR_EACH_PORT (port_, fabric, switch_node(fabric, index))                           \
		for (uint32_t other = port_peer_switch(fabric, port_); (other) != NO_INDEX; \
		     (other) = NO_INDEX)
