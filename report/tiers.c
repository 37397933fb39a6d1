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
static void climb(const struct fabric *fabric, struct tiers *tiers, const bool *leaves)
{
	SCRATCH index_vec queue = { 0 };

	for (uint32_t i = 0; i < fabric->switches.count; i++) {
		tiers->tier[i] = leaves[i] ? 0 : NO_INDEX;
		if (leaves[i])
			VEC_PUSH(&queue, i);
	}
	for (size_t next = 0; next < queue.count; next++) {
		uint32_t index = queue.items[next];

		FOR_EACH_NEIGHBOUR (other, fabric, index) {
			if (tiers->tier[other] == NO_INDEX) {
				tiers->tier[other] = tiers->tier[index] + 1;
				VEC_PUSH(&queue, other);
			}
		}
	}
	tiers->count = 1;
	for (uint32_t i = 0; i < fabric->switches.count; i++) {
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
	struct tiers tiers = { .tier = NEW_ARRAY(uint32_t, count),
			       .group = NEW_ARRAY(uint32_t, count),
			       .hosts = NEW_ARRAY(uint32_t, count) };
	SCRATCH bool *leaves = NEW_ARRAY(bool, count);

	for (uint32_t i = 0; i < count; i++)
		FOR_EACH_PORT (port, fabric, switch_node(fabric, i))
			tiers.hosts[i] += port_faces_worker(fabric, port);
	for (uint32_t i = 0; i < count; i++)
		leaves[i] = is_leaf(fabric, &tiers, i);
	climb(fabric, &tiers, leaves);
	for (uint32_t i = 0; i < count; i++)
		leaves[i] |= tiers.tier[i] == 2 && is_empty_leaf(fabric, &tiers, i);
	climb(fabric, &tiers, leaves);
	tiers.is_tree = looks_like_tree(fabric, &tiers);
	if (tiers.count > 2) {
		find_groups(fabric, &tiers, false);
		find_groups(fabric, &tiers, true);
	}
	return tiers;
}

void tiers_free(struct tiers *tiers)
{
	free(tiers->tier);
	free(tiers->group);
	free(tiers->hosts);
}
