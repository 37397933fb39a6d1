/* In a tree, switches come in sets that are cabled upwards alike. A switch's siblings are those
 * that share most of the switches above it, and where nearly all of them agree and it differs, it
 * is the one that is wrong. */
#include "report/cabling.h"
#include "report/describe.h"
#include "report/tiers.h"

enum { FEWEST_SIBLINGS = 2, AGREEING_THIRDS = 2 };

struct inspection {
	const struct fabric *fabric;
	struct tiers tiers;
	struct map *uplinks; /* by switch: how many cables it has to each switch above it */
	json_t *differences;
};

static uint32_t count_in(const struct map *map, uint64_t key)
{
	uint32_t count = map_get(map, key);

	return count == NO_INDEX ? 0 : count;
}

/* Frees the text. */
static void report(struct inspection *inspection, const char *kind, json_t *a, json_t *b,
		   char *text)
{
	json_array_append_new(inspection->differences,
			      json_pack("{ss so s{so so}}", "kind", kind, "text", json_text(text),
					"found", "a", a, "b", b));
	free(text);
}

static index_vec find_siblings(const struct inspection *inspection, uint32_t index)
{
	const struct map *own = &inspection->uplinks[index];
	SCRATCH_MAP(neighbours);
	index_vec siblings = { 0 };

	MAP_FOREACH (upper, own)
		FOR_EACH_NEIGHBOUR (other, inspection->fabric, upper->key)
			if (other != index &&
			    inspection->tiers.tier[other] == inspection->tiers.tier[index])
				map_put(&neighbours, other, 0);
	MAP_FOREACH (other, &neighbours) {
		const struct map *theirs = &inspection->uplinks[other->key];
		unsigned shared = 0;

		MAP_FOREACH (upper, own)
			shared += count_in(theirs, upper->key) > 0;
		if (shared * 2 >= MAX(own->count, theirs->count))
			VEC_PUSH(&siblings, other->key);
	}
	return siblings;
}

/* The number of cables to `upper` that most have, the switch itself counting against; or -1. */
static int usual_count(const struct inspection *inspection, const index_vec *siblings,
		       uint32_t upper)
{
	uint32_t votes[MAX_PORTS + 1] = { 0 };

	VEC_FOREACH (sibling, siblings) {
		uint32_t count = count_in(&inspection->uplinks[*sibling], upper);

		if (++votes[count] * 3 >= (siblings->count + 1) * AGREEING_THIRDS)
			return count;
	}
	return -1;
}

static void report_count(struct inspection *inspection, uint32_t index, uint32_t upper,
			 unsigned usual)
{
	const struct fabric *fabric = inspection->fabric;
	const struct node *node = switch_node(fabric, index), *above = switch_node(fabric, upper);
	unsigned count = count_in(&inspection->uplinks[index], upper);
	struct error ports = { "" };

	FOR_EACH_PORT (port, fabric, node)
		if (port_peer_switch(fabric, port) == upper)
			error_set(
				&ports, "%s%s%s", ports.text,
				*ports.text ? ", "
				: count > 1 ? " (ports "
					    : " (port ",
				port_number_text(port->number, port_panel(fabric, port).text).text);
	report(inspection, count < usual ? "missing" : "extra", node_reference_json(fabric, node),
	       node_reference_json(fabric, above),
	       xasprintf("%s has %u cable%s to %s%s%s, where switches like it have %u",
			 quoted_title(fabric, node).text, count, count == 1 ? "" : "s",
			 quoted_title(fabric, above).text, ports.text, count ? ")" : "", usual));
}

static void check_uplinks(struct inspection *inspection, uint32_t index)
{
	SCRATCH index_vec siblings = find_siblings(inspection, index);
	struct map uppers = map_clone(&inspection->uplinks[index]);

	VEC_FOREACH (sibling, &siblings)
		MAP_FOREACH (upper, &inspection->uplinks[*sibling])
			map_put(&uppers, upper->key, 0);
	MAP_FOREACH (upper, &uppers) {
		int usual = usual_count(inspection, &siblings, upper->key);

		if (siblings.count >= FEWEST_SIBLINGS && usual >= 0 &&
		    (unsigned)usual != count_in(&inspection->uplinks[index], upper->key))
			report_count(inspection, index, upper->key, usual);
	}
	map_free(&uppers);
}

static void check_level_cables(struct inspection *inspection, uint32_t index)
{
	const struct fabric *fabric = inspection->fabric;

	FOR_EACH_PORT (port, fabric, switch_node(fabric, index)) {
		const struct port *peer = port_peer(fabric, port);
		uint32_t other = port_peer_switch(fabric, port);

		if (other == NO_INDEX || peer < port ||
		    inspection->tiers.tier[other] != inspection->tiers.tier[index])
			continue;
		report(inspection, "extra", port_reference_json(fabric, port),
		       port_reference_json(fabric, peer),
		       xasprintf(
			       "%s port %s leads to %s port %s, which is in the same tier",
			       quoted_title(fabric, port_node(fabric, port)).text,
			       port_number_text(port->number, port_panel(fabric, port).text).text,
			       quoted_title(fabric, port_node(fabric, peer)).text,
			       port_number_text(peer->number, port_panel(fabric, peer).text).text));
	}
}

json_t *cabling_check_pattern(const struct fabric *fabric)
{
	struct inspection inspection = { fabric, tiers_find(fabric),
					 NEW_ARRAY(struct map, fabric->switches.count),
					 json_array() };
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	bool is_tree = inspection.tiers.is_tree;

	for (uint32_t i = 0; i < fabric->switches.count; i++)
		FOR_EACH_NEIGHBOUR (other, fabric, i)
			if (inspection.tiers.tier[other] > inspection.tiers.tier[i])
				map_count(&inspection.uplinks[i], other);
	for (size_t i = 0; is_tree && i < fabric->nodes.count; i++) {
		uint32_t index = fabric_node(fabric, order[i])->switch_index;

		if (index != NO_INDEX) {
			check_level_cables(&inspection, index);
			check_uplinks(&inspection, index);
		}
	}
	for (uint32_t i = 0; i < fabric->switches.count; i++)
		map_free(&inspection.uplinks[i]);
	free(inspection.uplinks);
	tiers_free(&inspection.tiers);
	return json_pack("{sb so}", "is_tree", is_tree, "differences", inspection.differences);
}
