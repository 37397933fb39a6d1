#include "tests/repair/site.h"

#include "tests/routing/fabrics.h"

#include <string.h>

enum { RING = 6, CLOCKWISE = 1, ANTICLOCKWISE = 2, HOST_PORT = 3 };

static struct site *ring_site(void)
{
	struct fabric *fabric = bare_switches(RING);

	for (uint32_t at = 0; at < RING; at++)
		fabric_connect(fabric, switch_node(fabric, at)->first_port + CLOCKWISE,
			       switch_node(fabric, (at + 1) % RING)->first_port + ANTICLOCKWISE);
	for (uint32_t at = 0; at < RING; at++)
		add_host(fabric, at, "host");
	assign_lids(fabric, 0);

	struct site *site = site_of(fabric);
	site_update(site);
	return site;
}

static uint16_t host_lid(const struct site *site, uint32_t at)
{
	const struct fabric *fabric = site->subnet->fabric;

	return port_peer(fabric, node_port(fabric, switch_node(fabric, at), HOST_PORT))->lid;
}

static uint16_t switch_lid(const struct site *site, uint32_t at)
{
	return node_port(site->whole, switch_node(site->whole, at), 0)->lid;
}

/* Another manager's routes to the hosts: along the ring as if it were a line, or all one way. */
static void write_foreign_routes(struct site *site, bool one_way)
{
	for (uint32_t at = 0; at < RING; at++)
		for (uint32_t to = 0; to < RING; to++)
			tables_row(site->subnet->tables, at)[host_lid(site, to)] =
				at == to	     ? HOST_PORT
				: one_way || to > at ? CLOCKWISE
						     : ANTICLOCKWISE;
}

TEST(sound_tables_are_kept_whoever_wrote_them)
{
	struct site *site = ring_site();
	const struct tables *tables = site->subnet->tables;

	write_foreign_routes(site, false);
	site_restart(site);
	ck_assert_ptr_eq(site->subnet->tables, tables);
	ck_assert_str_eq(site->last.routing.engine, "adopted");
	ck_assert_str_eq(site->last.note, "");
	site_destroy(site);
}

TEST(missing_entries_are_filled_in_without_moving_the_rest)
{
	struct site *site = ring_site();

	write_foreign_routes(site, false);
	for (uint32_t at = 0; at < RING; at++)
		tables_row(site->subnet->tables, at)[host_lid(site, 2)] = NO_ROUTE;
	tables_row(site->subnet->tables, 5)[host_lid(site, 0)] = NO_ROUTE;
	site_restart(site);
	ck_assert_uint_eq(site->last.order.entries_moved, 0);
	REQUIRE_CONTAINS(site->last.note, "needed mending");
	site_destroy(site);
}

TEST(a_forwarding_loop_is_mended_alone)
{
	struct site *site = ring_site();

	write_foreign_routes(site, false);
	tables_row(site->subnet->tables, 2)[host_lid(site, 4)] = ANTICLOCKWISE;
	site_restart(site);
	ck_assert_uint_eq(site->intact_routes_moved, 0);
	REQUIRE_CONTAINS(site->last.note, "needed mending");
	site_destroy(site);
}

TEST(tables_with_a_credit_loop_are_replaced_with_the_reason)
{
	struct site *site = ring_site();

	write_foreign_routes(site, true);
	site_restart(site);
	REQUIRE_CONTAINS(site->last.note, "routed from scratch");
	REQUIRE_CONTAINS(site->last.note, "credit loop");
	ck_assert_str_ne(site->last.routing.engine, "adopted");
	site_destroy(site);
}

TEST(entries_for_an_absent_host_outlast_a_restart)
{
	struct random random = { 1 };
	struct site *site = site_create("fattree2 8");
	uint32_t host = site_pick_node(site, NODE_CA, &random);

	site_update(site);
	for (int down = 1; down >= 0; down--) {
		site->node_down[host] = down;
		site_restart(site);
		ck_assert_uint_eq(site->last.order.writes.count, 0);
	}
	site_destroy(site);
}

TEST(a_fault_does_not_fill_entries_that_no_host_needs)
{
	struct site *site = site_create("fattree2 8");
	struct random random = { 1 };
	index_vec spines = { 0 };

	site_update(site);
	for (uint32_t at = 0; at < site->whole->switches.count; at++)
		if (strstr(switch_node(site->whole, at)->description, "spine"))
			VEC_PUSH(&spines, at);
	VEC_FOREACH (from, &spines)
		VEC_FOREACH (to, &spines)
			if (from != to)
				tables_row(site->subnet->tables, *from)[switch_lid(site, *to)] =
					NO_ROUTE;
	site_restart(site);
	site->cable_down[site_pick_isl(site, &random)] = true;
	site_update(site);

	unsigned filled = 0;
	VEC_FOREACH (from, &spines)
		VEC_FOREACH (to, &spines)
			filled += from != to && tables_port(site->subnet->tables, *from,
							    switch_lid(site, *to)) != NO_ROUTE;
	/* The leaf that lost its cable has to reach that spine by way of one other. */
	ck_assert_uint_eq(filled, 1);
	VEC_FREE(&spines);
	site_destroy(site);
}
