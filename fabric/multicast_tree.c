#include "fabric/multicast_tree.h"

uint32_t port_set_next(const struct port_set *set, unsigned from)
{
	for (; from < MFT_POSITIONS * MFT_POSITION_PORTS;
	     from = roundup(from + 1, MFT_POSITION_PORTS)) {
		unsigned rest = set->masks[from / MFT_POSITION_PORTS] >> from % MFT_POSITION_PORTS;

		if (rest)
			return from + __builtin_ctz(rest);
	}
	return NO_INDEX;
}

const struct port_set *multicast_tree_ports(const struct multicast_tree *tree, uint64_t guid)
{
	static const struct port_set none;
	uint32_t index = map_get(&tree->by_guid, guid);

	return index == NO_INDEX ? &none : &tree->branches.items[index].ports;
}

void multicast_tree_put(struct multicast_tree *tree, uint64_t guid, struct port_set ports)
{
	uint32_t index = map_get(&tree->by_guid, guid);
	bool empty = port_set_next(&ports, 0) == NO_INDEX;

	if (index == NO_INDEX && !empty) {
		map_put(&tree->by_guid, guid, tree->branches.count);
		VEC_PUSH(&tree->branches, (struct multicast_branch){ guid, ports });
	} else if (!empty) {
		tree->branches.items[index].ports = ports;
	} else if (index != NO_INDEX) {
		VEC_REMOVE(&tree->branches, index);
		map_put(&tree->by_guid, tree->branches.items[index].guid, index);
		map_remove(&tree->by_guid, guid);
	}
}

void multicast_tree_add(struct multicast_tree *tree, uint64_t guid, unsigned port)
{
	struct port_set ports = *multicast_tree_ports(tree, guid);

	port_set_add(&ports, port);
	multicast_tree_put(tree, guid, ports);
}

struct multicast_tree multicast_tree_clone(const struct multicast_tree *tree)
{
	struct multicast_tree copy = { .by_guid = map_clone(&tree->by_guid) };

	VEC_FOREACH (branch, &tree->branches)
		VEC_PUSH(&copy.branches, *branch);
	return copy;
}

void multicast_tree_free(struct multicast_tree *tree)
{
	VEC_FREE(&tree->branches);
	map_free(&tree->by_guid);
}

bool multicast_tables_block(const struct multicast_tables *tables, uint64_t guid, unsigned block,
			    unsigned position, uint8_t data[SMP_DATA_BYTES])
{
	const struct multicast_tree *trees = &tables->trees[block * MFT_BLOCK];
	bool used = false;

	for (unsigned i = 0; i < MFT_BLOCK; i++) {
		uint16_t mask = multicast_tree_ports(&trees[i], guid)->masks[position];

		put_be16(data + i * sizeof(mask), mask);
		used |= mask != 0;
	}
	return used;
}

void multicast_tables_set_block(struct multicast_tables *tables, uint64_t guid, unsigned block,
				unsigned position, const uint8_t data[SMP_DATA_BYTES])
{
	struct multicast_tree *trees = &tables->trees[block * MFT_BLOCK];

	for (unsigned i = 0; i < MFT_BLOCK; i++) {
		struct port_set ports = *multicast_tree_ports(&trees[i], guid);

		ports.masks[position] = get_be16(data + i * sizeof(uint16_t));
		multicast_tree_put(&trees[i], guid, ports);
	}
}

unsigned multicast_tables_blocks(const struct multicast_tables *tables)
{
	unsigned count = MLID_COUNT;

	while (count && !tables->trees[count - 1].branches.count)
		count--;
	return howmany(count, MFT_BLOCK);
}

void multicast_tables_clear(struct multicast_tables *tables)
{
	for (size_t i = 0; i < ARRAY_LENGTH(tables->trees); i++)
		multicast_tree_free(&tables->trees[i]);
}
