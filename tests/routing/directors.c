/* Trees of edge switches and directors, whose boards form no pods. */
#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

static unsigned count_named(const struct fabric *fabric, const char *prefix)
{
	unsigned count = 0;

	VEC_FOREACH (node, &fabric->nodes)
		count += !strncmp(node->description, prefix, strlen(prefix));
	return count;
}

static void unplug_hosts(struct fabric *fabric, const char *name)
{
	VEC_FOREACH (port, &fabric->ports)
		if (port->peer != NO_INDEX && port_peer_switch(fabric, port) == NO_INDEX &&
		    !strcmp(port_node(fabric, port)->description, name))
			fabric_disconnect(fabric, port_index(fabric, port));
}

/* Every third has boards full of hosts, and every fourth an edge without any. */
TEST_SEEDS(edges_boards_and_spines_are_three_levels_however_they_are_cabled, 48)
{
	char recipe[80], levels[80];

	snprintf(recipe, sizeof(recipe), "directors 12 14 3 2 %d --shuffle --seed %u",
		 seed % 3 ? 0 : 6, (unsigned)seed);

	struct fabric *fabric = generated(recipe);
	if (seed % 4 == 1)
		unplug_hosts(fabric, "leaf5");
	snprintf(levels, sizeof(levels), "a tree of 3 levels (14 + %u + %u switches)",
		 count_named(fabric, "board"), count_named(fabric, "core"));
	REQUIRE_CONTAINS(route_and_score(fabric, "tree").routing.reason, levels);
}

/* A regular tree of three levels of these switches has 0.55 and 1. Shortest paths alone, which
 * crowd into the boards that two edges share, have down to 0.45 in both. */
TEST_SEEDS(edges_and_directors_route_nearly_as_well_as_a_regular_tree, 8)
{
	char recipe[80];

	snprintf(recipe, sizeof(recipe), "directors 12 24 3 2 --shuffle --seed %u", (unsigned)seed);

	struct score score = route_and_score(generated(recipe), "tree").score;
	ck_assert_double_gt(score.random_throughput, 0.57);
	ck_assert_double_gt(score.shift_throughput, 0.85);
}

/* One edge is the front of the ranking, and must not be left with one cable into each director. */
TEST_SEEDS(every_edge_sends_and_receives_on_all_its_cables, 4)
{
	char text[80];

	snprintf(text, sizeof(text), "directors 8 10 2 2 --seed %u", (unsigned)seed);

	struct fabric *fabric = generated(text);
	struct tables *tables = must_route(fabric, "tree").tables;
	for (unsigned edge = 0; edge < 10; edge++) {
		unsigned sending = 0, receiving = 0, hosts = 0;

		snprintf(text, sizeof(text), "leaf%u", edge);
		for (unsigned nth = 0; nth < 4; nth++) {
			const struct port *port = uplink(fabric, text, nth);

			hosts = port_node(fabric, port)->port_count - 4;
			sending += pairs_through(fabric, tables, port) > 0;
			receiving += pairs_through(fabric, tables, port_peer(fabric, port)) > 0;
		}
		REQUIRE(sending == 4 && receiving >= hosts, "%s sends on %u and receives on %u",
			text, sending, receiving);
	}
	tables_release(tables);
	fabric_destroy(fabric);
}
