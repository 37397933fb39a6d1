#include "report/host_places.h"

#include "policy/host_names.h"
#include "report/describe.h"

bool claim_name(struct intern_pool *pool, const char *name)
{
	size_t before = pool->words.count;

	intern_add(pool, name, strlen(name));
	return pool->words.count != before;
}

struct host_places host_places_find(const struct fabric *fabric, struct arena *arena)
{
	struct host_places places = { ARENA_NEW(arena, text_list, fabric->switches.count) };
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	struct intern_pool placed = { 0 };

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);
		struct name name = adapter_host(fabric, node);

		if (node->type != NODE_CA || node_is_aggregation(node))
			continue;
		if (!*name.text) {
			places.left_out++;
			continue;
		}
		FOR_EACH_PORT (port, fabric, node) {
			uint32_t parent = port_peer_switch(fabric, port);

			if (parent != NO_INDEX && claim_name(&placed, name.text))
				POLICY_LIST_PUSH(&places.names[parent], arena,
						 arena_strdup(arena, name.text));
		}
	}
	intern_free(&placed);
	return places;
}
