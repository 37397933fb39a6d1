#include "tests/repair/site.h"

#include <string.h>

static void require_near_fresh(const struct site *site, double tolerance)
{
	struct score kept = site_score(site), fresh = site_fresh_score(site);

	ck_assert_double_ge(kept.random_throughput, (1 - tolerance) * fresh.random_throughput);
	ck_assert_double_ge(kept.shift_throughput, (1 - tolerance) * fresh.shift_throughput);
}

static void require_busiest(const struct site *site, uint64_t pairs)
{
	ck_assert_uint_le(site_score(site).busiest[0].pairs, pairs + pairs / 100);
}

/* Seed by seed, the manager restarts never, before the fault, during it, or both. */
TEST_SEEDS(balance_returns_with_a_cable_across_restarts, 8)
{
	struct random random = { seed };
	struct site *site = site_create("fattree3 6 --shuffle");
	uint32_t isl = site_pick_isl(site, &random);

	site_update(site);
	uint64_t busiest = site_score(site).busiest[0].pairs;
	if (seed & 1)
		site_restart(site);
	site->cable_down[isl] = true;
	site_update(site);
	if (seed & 2)
		site_restart(site);
	site->cable_down[isl] = false;
	site_update(site);
	require_busiest(site, busiest);
	site_destroy(site);
}

TEST_SEEDS(balance_returns_though_the_writes_for_it_were_cut_short, 4)
{
	struct random random = { seed };
	struct site *site = site_create("fattree2 8");
	uint32_t isl = site_pick_isl(site, &random);

	site_update(site);
	unsigned routes = site_routes_through(site, isl);
	site->cable_down[isl] = true;
	site_update(site);

	struct tables *detours = tables_retain(site->subnet->tables);
	site->cable_down[isl] = false;
	site_update(site);
	tables_release(site->subnet->tables);
	site->subnet->tables = detours;
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), routes);
	site_destroy(site);
}

TEST(balance_returns_once_a_silent_switch_answers)
{
	struct random random = { 1 };
	struct site *site = site_create("fattree2 8");
	uint32_t isl = site_pick_isl(site, &random);
	struct node *node = port_node(site->whole, fabric_port(site->whole, isl));

	site_update(site);
	unsigned routes = site_routes_through(site, isl);
	for (int down = 1; down >= 0; down--) {
		site->cable_down[isl] = down;
		node->silent = !down;
		site_update(site);
	}
	node->silent = false;
	site_update(site);
	ck_assert_uint_eq(site_routes_through(site, isl), routes);
	site_destroy(site);
}

TEST_SEEDS(a_cable_that_returns_slower_carries_less, 2)
{
	struct random random = { seed };
	struct site *site = site_create("fattree2 8");
	uint32_t isl = site_pick_isl(site, &random);
	struct port *port = fabric_port(site->whole, isl);

	site_update(site);
	unsigned routes = site_routes_through(site, isl);
	port->rate.lanes = port_peer(site->whole, port)->rate.lanes = 1;
	site_update(site);
	ck_assert_uint_lt(site_routes_through(site, isl), routes);
	site_destroy(site);
}

TEST_SEEDS(a_hundred_faults_and_repairs_leave_no_drift, 2)
{
	enum { FAULTS = 100, OUTSTANDING = 3 };
	struct random random = { seed };
	struct site *site = site_create(seed ? "fattree3 6 --shuffle" : "fattree2 8");
	uint32_t down[OUTSTANDING] = { 0 };

	site_update(site);
	for (unsigned fault = 0; fault < FAULTS; fault++) {
		uint32_t *isl = &down[fault % OUTSTANDING];

		*isl = site_pick_isl(site, &random);
		site->cable_down[*isl] = true;
		site_update(site);
		site->cable_down[down[(fault + 1) % OUTSTANDING]] = false;
		site_update(site);
	}
	require_near_fresh(site, 0.02);
	memset(site->cable_down, false, site->whole->ports.count);
	site_update(site);
	require_near_fresh(site, 0.02);
	site_destroy(site);
}

TEST_SEEDS(a_cluster_that_boots_after_the_manager_ends_up_balanced, 3)
{
	struct random random = { seed };
	struct site *site = site_create("fattree3 6 --shuffle");
	index_vec late = { 0 };

	for (uint32_t node = 1; node < site->whole->nodes.count; node++) {
		site->node_down[node] = fabric_node(site->whole, node)->type == NODE_CA;
		if (site->node_down[node])
			VEC_PUSH(&late, node);
	}
	random_shuffle(&random, late.items, late.count);
	site_update(site);
	for (size_t i = 0; i < late.count; i++) {
		site->node_down[late.items[i]] = false;
		if (i + 1 == late.count || !random_below(&random, 1 + 4 * seed))
			site_update(site);
	}
	require_near_fresh(site, 0.05);
	VEC_FREE(&late);
	site_destroy(site);
}

TEST_SEEDS(one_new_host_moves_nothing_and_takes_an_idle_way, 4)
{
	struct random random = { seed };
	struct site *site = site_create("fattree3 6");
	uint32_t host = site_pick_node(site, NODE_CA, &random);

	site->node_down[host] = true;
	site_update(site);
	site->node_down[host] = false;
	site_update(site);
	ck_assert_uint_eq(site->last.order.entries_moved, 0);
	ck_assert_double_ge(site_score(site).random_throughput,
			    0.98 * site_fresh_score(site).random_throughput);
	site_destroy(site);
}

TEST_SEEDS(a_host_that_is_away_while_its_cable_fails_gets_its_routes_back, 4)
{
	struct random random = { seed };
	struct site *site = site_create("fattree2 4");
	uint32_t isl = site_pick_isl(site, &random);

	site_update(site);
	uint64_t busiest = site_score(site).busiest[0].pairs;
	for (uint32_t host = 1; host < site->whole->nodes.count; host++) {
		if (fabric_node(site->whole, host)->type != NODE_CA)
			continue;
		site->node_down[host] = site->cable_down[isl] = true;
		site_update(site);
		site->node_down[host] = false;
		site_update(site);
		ck_assert_uint_eq(site->intact_routes_moved, 0);
		site->cable_down[isl] = false;
		site_update(site);
		require_busiest(site, busiest);
	}
	site_destroy(site);
}
