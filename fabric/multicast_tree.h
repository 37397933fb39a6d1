/* Multicast forwarding tables, kept as one tree for each multicast LID.
 *
 * Most groups touch a few switches of thousands, so a tree lists only the switches that forward
 * its MLID. They are named by GUID, since a tree outlives the fabric that it was planned on. */
#pragma once

#include "fabric/fabric.h"

enum {
	MLID_COUNT = LID_PERMISSIVE - LID_MULTICAST_FIRST,
	MFT_BLOCK = 32,		 /* MLIDs in a block */
	MFT_POSITION_PORTS = 16, /* ports that one attribute covers */
	MFT_BLOCKS = (MLID_COUNT + 1) / MFT_BLOCK,
	MFT_POSITIONS = 16,
};

/* Ports of one switch, port 0 included, as the masks of each position. */
struct port_set {
	uint16_t masks[MFT_POSITIONS];
};

struct multicast_branch {
	uint64_t guid;
	struct port_set ports; /* never empty */
};

/* A zeroed one is empty. */
struct multicast_tree {
	VEC(struct multicast_branch) branches;
	struct map by_guid;
};

/* Indexed by MLID - LID_MULTICAST_FIRST, up to the end of the last block. */
struct multicast_tables {
	struct multicast_tree trees[MFT_BLOCKS * MFT_BLOCK];
};

/* The way from an installed tree to a new one. No order of writes makes a loop, as long as every
 * switch holds `first` before any is given `last`. */
struct multicast_change {
	uint16_t mlid;
	struct multicast_tree first, last;
};

static inline bool port_set_has(const struct port_set *set, unsigned port)
{
	return set->masks[port / MFT_POSITION_PORTS] >> port % MFT_POSITION_PORTS & 1;
}

static inline void port_set_add(struct port_set *set, unsigned port)
{
	set->masks[port / MFT_POSITION_PORTS] |= 1u << port % MFT_POSITION_PORTS;
}

static inline void port_set_remove(struct port_set *set, unsigned port)
{
	set->masks[port / MFT_POSITION_PORTS] &= ~(1u << port % MFT_POSITION_PORTS);
}

/* The lowest port from `from` on, or NO_INDEX. */
uint32_t port_set_next(const struct port_set *set, unsigned from);

#define FOR_EACH_IN_PORT_SET(number, set)                                    \
	for (uint32_t(number) = port_set_next(set, 0); (number) != NO_INDEX; \
	     (number) = port_set_next(set, (number) + 1))

/* Empty for a switch that is not on the tree. Valid until the tree changes. */
const struct port_set *multicast_tree_ports(const struct multicast_tree *tree, uint64_t guid);
/* An empty set takes the switch off the tree. */
void multicast_tree_put(struct multicast_tree *tree, uint64_t guid, struct port_set ports);
void multicast_tree_add(struct multicast_tree *tree, uint64_t guid, unsigned port);
struct multicast_tree multicast_tree_clone(const struct multicast_tree *tree);
void multicast_tree_free(struct multicast_tree *tree);

/* Fills in a MulticastForwardingTable attribute, and returns whether any port is set in it. */
bool multicast_tables_block(const struct multicast_tables *tables, uint64_t guid, unsigned block,
			    unsigned position, uint8_t data[SMP_DATA_BYTES]);
/* Makes the tables hold what such an attribute says. */
void multicast_tables_set_block(struct multicast_tables *tables, uint64_t guid, unsigned block,
				unsigned position, const uint8_t data[SMP_DATA_BYTES]);
/* How many blocks there are up to the last one in use. */
unsigned multicast_tables_blocks(const struct multicast_tables *tables);
void multicast_tables_clear(struct multicast_tables *tables);

/* How many attributes a switch needs for one block. */
static inline unsigned mft_positions(const struct node *node)
{
	return node->port_count / MFT_POSITION_PORTS + 1;
}
