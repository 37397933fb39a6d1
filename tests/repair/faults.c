#include "tests/repair/site.h"

#include "tests/routing/fabrics.h"

#include <string.h>

static const char *const trees[] = { "fattree2 8", "fattree3 6", "fattree3 6 --shuffle",
				     "dragonfly+ 4 3" };

static struct site *routed_tree(int seed)
{
	struct site *site = site_create(trees[seed % ARRAY_LENGTH(trees)]);

	site_update(site);
	return site;
}

static void require_only_broken_moved(const struct site *site, const char *engine)
{
	REQUIRE(!site->intact_routes_moved, "%s", site->last.note);
	ck_assert_str_eq(site->last.note, "");
	ck_assert_str_eq(site->last.routing.engine, engine);
}

TEST_SEEDS(a_lost_cable_moves_only_its_routes_and_gets_them_back, 16)
{
	struct random random = { seed };
	struct site *site = routed_tree(seed);
	struct routing first = site->last.routing;
	uint32_t isl = site_pick_isl(site, &random);

	tables_retain(first.tables);
	site->cable_down[isl] = true;
	site_update(site);
	require_only_broken_moved(site, first.engine);
	ck_assert_uint_gt(site->last.order.entries_moved, 0);

	site->cable_down[isl] = false;
	site_update(site);
	ck_assert_mem_eq(site->subnet->tables->ports, first.tables->ports,
			 (size_t)first.tables->switch_count * first.tables->stride);
	tables_release(first.tables);
	site_destroy(site);
}

TEST_SEEDS(a_lost_switch_moves_only_its_routes_and_gets_them_back, 16)
{
	struct random random = { seed };
	struct site *site = routed_tree(seed);
	struct routing first = site->last.routing;
	uint32_t node = site_pick_node(site, NODE_SWITCH, &random);

	tables_retain(first.tables);
	site->node_down[node] = true;
	site_update(site);
	require_only_broken_moved(site, first.engine);

	site->node_down[node] = false;
	fabric_node(site->whole, node)->epoch++;
	site_update(site);
	ck_assert_mem_eq(site->subnet->tables->ports, first.tables->ports,
			 (size_t)first.tables->switch_count * first.tables->stride);
	tables_release(first.tables);
	site_destroy(site);
}

TEST_SEEDS(the_routes_of_a_lost_uplink_are_spread_over_the_others, 4)
{
	enum { UPLINKS = 8, LEAF_HOSTS = 8 };
	struct random random = { seed };
	struct site *site = site_create("fattree2 16");

	site_update(site);
	uint64_t before = site_score(site).busiest[0].pairs;
	site->cable_down[site_pick_isl(site, &random)] = true;
	site_update(site);
	ck_assert_uint_le(site_score(site).busiest[0].pairs,
			  before + LEAF_HOSTS * howmany(before / LEAF_HOSTS, UPLINKS - 1));
	site_destroy(site);
}

TEST_SEEDS(a_rebooted_host_costs_no_write, 8)
{
	struct random random = { seed };
	struct site *site = routed_tree(seed);
	const struct tables *tables = site->subnet->tables;
	uint32_t host = site_pick_node(site, NODE_CA, &random);

	for (int down = 1; down >= 0; down--) {
		site->node_down[host] = down;
		fabric_node(site->whole, host)->epoch++;
		site_update(site);
		ck_assert_uint_eq(site->last.order.writes.count, 0);
		ck_assert_ptr_eq(site->subnet->tables, tables);
	}
	site_destroy(site);
}

TEST(an_unchanged_fabric_is_not_proved_again)
{
	struct site *site = routed_tree(1);
	const struct tables *tables = site->subnet->tables;

	site_update(site);
	ck_assert_ptr_eq(site->subnet->tables, tables);
	ck_assert_double_eq(site->last.routing.verify_seconds, 0);
	site_destroy(site);
}

TEST_SEEDS(a_drained_cable_is_emptied_and_filled_again, 4)
{
	struct random random = { seed };
	struct site *site = routed_tree(seed % 3);
	uint32_t isl = site_pick_isl(site, &random);
	unsigned routes = site_routes_through(site, isl);

	ck_assert_uint_gt(routes, 0);
	site_avoid(site, isl, AVOID_DRAINED);
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), 0);
	site_avoid(site, isl, 0);
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), routes);
	site_destroy(site);
}

TEST(a_drained_switch_is_reached_but_not_crossed)
{
	struct fabric *fabric = bare_switches(4);
	uint32_t into = add_cable(fabric, 0, 2), out_of = add_cable(fabric, 2, 1);

	add_cable(fabric, 0, 3);
	add_cable(fabric, 3, 1);
	for (unsigned i = 0; i < 8; i++)
		add_host(fabric, i % 2, "host");
	assign_lids(fabric, 0);

	struct site *site = site_of(fabric);
	site_update(site);
	ck_assert_uint_gt(site_routes_through(site, into), 0);
	site_avoid(site, into, AVOID_DRAINED);
	site_avoid(site, out_of, AVOID_DRAINED);
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, into), 0);
	ck_assert_str_eq(site->last.note, "");
	site_destroy(site);
}

TEST(a_damped_cable_is_used_when_it_is_the_only_way)
{
	struct fabric *fabric = bare_switches(2);
	uint32_t damped = add_cable(fabric, 0, 1), other = add_cable(fabric, 0, 1);

	add_host(fabric, 0, "a");
	add_host(fabric, 1, "b");
	assign_lids(fabric, 0);

	struct site *site = site_of(fabric);
	site_avoid(site, damped, AVOID_DAMPED);
	site_update(site);
	for (int down = 1; down >= 0; down--) {
		site->cable_down[other] = down;
		site_update(site);
		ck_assert_uint_eq(site_routes_through(site, damped), down);
	}
	site_destroy(site);
}

TEST(a_frozen_fabric_is_repaired_but_balanced_only_afterwards)
{
	struct random random = { 1 };
	struct site *site = routed_tree(0);
	uint32_t isl = site_pick_isl(site, &random);
	unsigned routes = site_routes_through(site, isl);

	site->repair_only = true;
	site->cable_down[isl] = true;
	site_update(site);
	site->cable_down[isl] = false;
	site_update(site);
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), 0);
	site->repair_only = false;
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), routes);
	site_destroy(site);
}

TEST(routes_are_mended_around_a_switch_that_cannot_be_written)
{
	struct site *site = site_create("fattree3 6");
	struct random random = { 3 };
	uint32_t isl = site_pick_isl(site, &random);
	struct node *node;

	site_update(site);
	/* A switch without hosts, since the routes from its own hosts could not go around it. */
	for (;; isl = site_pick_isl(site, &random)) {
		node = port_node(site->whole, fabric_port(site->whole, isl));
		if (!strstr(node->description, "leaf"))
			break;
	}
	node->silent = true;
	site->cable_down[isl] = true;

	struct subnet *before = subnet_retain(site->subnet);
	site_update(site);
	memcpy(tables_row(site->subnet->tables, node->switch_index),
	       tables_row(before->tables, node->switch_index), before->tables->stride);
	ck_assert_uint_eq(site_score(site).lost_pairs, 0);
	subnet_release(before);
	site_destroy(site);
}

TEST_SEEDS(drained_cables_that_swap_their_ends_are_only_a_loss, 16)
{
	struct random random = { seed };
	struct site *site = routed_tree(seed);
	struct fabric *whole = site->whole;
	uint32_t a = site_pick_isl(site, &random), b;

	do
		b = site_pick_isl(site, &random);
	while (b == a || b == fabric_port(whole, a)->peer);

	uint32_t far_a = fabric_port(whole, a)->peer, far_b = fabric_port(whole, b)->peer;
	fabric_disconnect(whole, a);
	fabric_disconnect(whole, b);
	fabric_connect(whole, a, far_b);
	fabric_connect(whole, b, far_a);
	site_avoid(site, a, AVOID_DRAINED);
	site_avoid(site, b, AVOID_DRAINED);
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, a) + site_routes_through(site, b), 0);
	site->cable_down[site_pick_isl(site, &random)] = true;
	site_update(site);
	site_destroy(site);
}
