/* site_update checks every write. These tests lead it through many kinds of change. */
#include "tests/repair/site.h"

#include "tests/routing/fabrics.h"

#include <string.h>

/* Returns whether anything may have come back. */
static bool disturb(struct site *site, struct random *random)
{
	uint32_t isl = site_pick_isl(site, random);
	uint32_t host = site_pick_node(site, NODE_CA, random);
	uint32_t node = site_pick_node(site, NODE_SWITCH, random);

	switch (random_below(random, 8)) {
	case 0:
		site->node_down[node] = true;
		return false;
	case 1:
		site->node_down[host] = !site->node_down[host];
		return !site->node_down[host];
	case 2:
		fabric_node(site->whole, node)->epoch++;
		return true;
	case 3:
		site_avoid(site, isl, fabric_port(site->whole, isl)->avoid ? 0 : AVOID_DRAINED);
		return true;
	case 4:
		memset(site->node_down, false, site->whole->nodes.count);
		memset(site->cable_down, false, site->whole->ports.count);
		return true;
	default:
		site->cable_down[isl] = true;
		return false;
	}
}

TEST_SEEDS(every_write_is_safe_through_random_changes, 24)
{
	static const char *const recipes[] = {
		"fattree3 4",	   "fattree3 6 --cut 0.1", "torus 3 3 3 1",
		"dragonfly 3 1 2", "random 12 4 2",	   "dragonfly+ 4 3",
	};
	static const char *const updown[] = { "updown", NULL };
	struct random random = { seed };
	struct site *site = site_create(recipes[seed % ARRAY_LENGTH(recipes)]);

	site_update(site);
	site->options.engines = updown; /* quick, and unlike the first routes */
	for (int round = 0; round < 12; round++) {
		bool gains = disturb(site, &random) || reroute_owes_balance(&site->last);

		site->from_scratch = !random_below(&random, 12);
		if (random_below(&random, 12))
			site_update(site);
		else
			site_restart(site);
		if (!gains && !site->from_scratch && site->intact_routes_moved &&
		    !strstr(site->last.routing.engine, "adopted"))
			REQUIRE_CONTAINS(site->last.note, "would close a credit loop");
		if (!gains && !site->from_scratch && !site->intact_routes_moved)
			ck_assert_uint_eq(site->last.order.gap, 0);
	}
	site_destroy(site);
}

TEST_SEEDS(a_tree_is_mended_and_restored_in_few_steps, 6)
{
	struct random random = { seed };
	struct site *site = site_create("fattree3 6");
	uint32_t isl = site_pick_isl(site, &random);

	site_update(site);
	for (int down = 1; down >= 0; down--) {
		site->cable_down[isl] = down;
		site_update(site);
		ck_assert_uint_le(site_steps(site), 4);
		ck_assert_str_eq(site->last.note, "");
	}
	site_destroy(site);
}

TEST(blank_switches_are_written_in_one_step)
{
	struct site *site = site_create("fattree3 4");

	site_update(site);
	VEC_FOREACH (node, &site->whole->nodes)
		node->epoch++;
	site_update(site);
	ck_assert_uint_eq(site_steps(site), 1);
	site_destroy(site);
}

/* Up/down routes around a ring from opposite roots: together they go all the way round. */
TEST_SEEDS(routes_that_clash_move_in_stages_or_with_a_gap, 8)
{
	enum { RING = 8 };
	static const char *const updown[] = { "updown", NULL };
	struct fabric *fabric = bare_switches(RING);

	for (uint32_t at = 0; at < RING; at++) {
		add_cable(fabric, at, (at + 1) % RING);
		add_host(fabric, at, "host");
	}
	assign_lids(fabric, 0);

	struct site *site = site_of(fabric);
	site->options.engines = updown;
	VEC_PUSH(&site->options.roots, 0);
	site_update(site);
	site->options.roots.items[0] = seed;
	site->from_scratch = true;
	site_update(site);
	if (seed == RING / 2)
		REQUIRE(site_steps(site) > 2 || site->last.order.gap, "no care taken");
	VEC_FREE(&site->options.roots);
	site_destroy(site);
}

/* site_update looks for credit loops after the writes. */
TEST_SEEDS(a_cable_that_returns_takes_a_share_and_interrupts_nothing, 4)
{
	struct random random = { seed };
	struct site *site = site_create(seed % 2 ? "dragonfly 4 2 2" : "torus 4 4 4 2");

	site_update(site);

	double cold = site_score(site).random_throughput;
	for (int round = 0; round < 3; round++) {
		uint32_t isl = site_pick_isl(site, &random);
		bool was_used = site_routes_through(site, isl);

		site->cable_down[isl] = true;
		site_update(site);
		site->cable_down[isl] = false;
		site_update(site);
		ck_assert_uint_eq(site->last.order.gap, 0);
		ck_assert(!was_used || site_routes_through(site, isl));
		ck_assert_double_ge(site_score(site).random_throughput, 0.98 * cold);
	}
	site_destroy(site);
}
