#include "report/host_places.h"

#include "report/describe.h"

#include <ctype.h>

bool is_plain_character(char character)
{
	return isascii(character) && (isalnum(character) || strchr("-_.", character));
}

bool claim_name(struct intern_pool *pool, const char *name)
{
	size_t before = pool->words.count;

	intern_add(pool, name, strlen(name));
	return pool->words.count != before;
}

/* Adapters that no host has named say what they are: "MT4123 ConnectX6 Mellanox Technologies".
 * Those named too early in the boot say "localhost". */
static bool names_a_host(const char *name, const char *description)
{
	for (const char *at = name; *at; at++)
		if (!is_plain_character(*at))
			return false;
	return isalnum(*name) && strncmp(name, "localhost", strlen("localhost")) != 0 &&
	       strstr(description, name) && !strstr(description, "Mellanox Technologies");
}

struct host_places host_places_find(const struct fabric *fabric, struct arena *arena)
{
	struct host_places places = { ARENA_NEW(arena, text_list, fabric->switches.count) };
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	struct intern_pool placed = { 0 };

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);
		struct name name = node_name(fabric, node);

		if (node->type != NODE_CA || node_is_aggregation(node))
			continue;
		if (!names_a_host(name.text, node_description(fabric, node))) {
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
