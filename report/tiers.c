#include "report/tiers.h"

#include "fabric/components.h"

/* A tree may have one cable in so many out of place. */
enum { STRAY_CABLE_RATIO = 8 };

/* Storage and management hosts are often put on spines, but fewer than on the leaves below. */
static bool is_leaf(const struct fabric *fabric, const struct tiers *tiers, uint32_t index)
{
	unsigned neighbours = 0, far_busier = 0;

	FOR_EACH_NEIGHBOUR (other, fabric, index) {
		neighbours += tiers->hosts[other] > 0;
		far_busier += tiers->hosts[other] >= 2 * tiers->hosts[index];
	}
	return tiers->hosts[index] && (neighbours < 2 || far_busier * 2 <= neighbours);
}

/* Gives each switch its distance from the nearest leaf. Those with none count as leaves. */
static void climb(struct tiers *tiers, const bool *leaves)
{
	uint32_t count = tiers->graph.switch_count, leaf_count = 0;
	SCRATCH uint32_t *order = NEW_ARRAY(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		if (leaves[i])
			order[leaf_count++] = i;
	graph_search(&tiers->graph, order, leaf_count, tiers->tier);
	tiers->count = 1;
	for (uint32_t i = 0; i < count; i++) {
		tiers->tier[i] = tiers->tier[i] == NO_INDEX ? 0 : tiers->tier[i];
		tiers->count = MAX(tiers->count, tiers->tier[i] + 1);
	}
}

/* A leaf whose hosts are all off seems to sit above the spines. Unlike a core, it reaches no switch
 * that some real leaf does not reach as well. */
static bool is_empty_leaf(const struct fabric *fabric, const struct tiers *tiers, uint32_t index)
{
	SCRATCH_MAP(spines);
	SCRATCH_MAP(shared);
	unsigned most = 0;

	FOR_EACH_NEIGHBOUR (spine, fabric, index)
		map_put(&spines, spine, 0);
	MAP_FOREACH (spine, &spines) {
		SCRATCH_MAP(seen);

		FOR_EACH_NEIGHBOUR (leaf, fabric, spine->key) {
			if (tiers->tier[leaf] || map_count(&seen, leaf))
				continue;

			uint32_t before = map_count(&shared, leaf);
			most = MAX(most, before + 1);
		}
	}
	return most == spines.count;
}

/* Pods are the components that are left without the top tier, and planes those without the leaves.
 * Each is named after the first switch that gets it as its group. */
static void find_groups(const struct fabric *fabric, struct tiers *tiers, bool planes)
{
	uint32_t count = fabric->switches.count, top = tiers->count - 1, without = planes ? 0 : top;
	SCRATCH uint32_t *forest = index_sequence(count);
	SCRATCH_MAP(names);

	for (uint32_t i = 0; i < count; i++)
		FOR_EACH_NEIGHBOUR (other, fabric, i)
			if (tiers->tier[i] != without && tiers->tier[other] != without &&
			    tiers->tier[other] != tiers->tier[i])
				components_join(forest, i, other);
	for (uint32_t i = 0; i < count; i++) {
		if ((tiers->tier[i] == top) != planes)
			continue;
		if (!map_has(&names, component_of(forest, i)))
			map_put(&names, component_of(forest, i), i);
		tiers->group[i] = map_get(&names, component_of(forest, i));
	}
}

static bool looks_like_tree(const struct fabric *fabric, const struct tiers *tiers)
{
	unsigned ends = 0, level_ends = 0;

	for (uint32_t i = 0; i < fabric->switches.count; i++) {
		FOR_EACH_NEIGHBOUR (other, fabric, i) {
			ends++;
			level_ends += tiers->tier[other] == tiers->tier[i];
		}
	}
	return tiers->count > 1 && level_ends * STRAY_CABLE_RATIO <= ends;
}

struct tiers tiers_find(const struct fabric *fabric)
{
	uint32_t count = fabric->switches.count;
	SCRATCH bool *leaves = NEW_ARRAY(bool, count);
	struct tiers tiers = { 0 };

	graph_init(&tiers.graph, fabric, NULL);
	tiers.tier = ARENA_NEW(&tiers.graph.arena, uint32_t, count);
	tiers.group = ARENA_NEW(&tiers.graph.arena, uint32_t, count);
	tiers.hosts = ARENA_NEW(&tiers.graph.arena, uint32_t, count);
	VEC_FOREACH (port, &fabric->ports) {
		const struct node *node = port_node(fabric, port);
		uint32_t parent = port_peer_switch(fabric, port);

		if (parent != NO_INDEX && node->type == NODE_CA && !node_is_aggregation(node))
			tiers.hosts[parent]++;
	}
	for (uint32_t i = 0; i < count; i++)
		leaves[i] = is_leaf(fabric, &tiers, i);
	climb(&tiers, leaves);
	for (uint32_t i = 0; i < count; i++)
		leaves[i] |= tiers.tier[i] == 2 && is_empty_leaf(fabric, &tiers, i);
	climb(&tiers, leaves);
	tiers.is_tree = looks_like_tree(fabric, &tiers);
	if (tiers.count > 2) {
		find_groups(fabric, &tiers, false);
		find_groups(fabric, &tiers, true);
	}
	return tiers;
}

void tiers_free(struct tiers *tiers)
{
	graph_free(&tiers->graph);
}
