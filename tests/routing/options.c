#include "fabric/names.h"
#include "routing/score/score.h"
#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

#include <stdio.h>

static struct routing route_with(const struct fabric *fabric, const struct routing_options *options)
{
	struct routing routing;
	struct error error;

	REQUIRE(routing_compute(fabric, options, &routing, &error), "%s", error.text);
	return routing;
}

static uint32_t host_port(const struct fabric *fabric, unsigned number)
{
	struct error error;
	char name[16];
	uint32_t port;

	snprintf(name, sizeof(name), "h%u", number);
	REQUIRE(fabric_resolve_end_port(fabric, name, &port, &error), "%s", error.text);
	return port;
}

static void avoid(const struct fabric *fabric, struct port *port)
{
	port->avoid = port_peer(fabric, port)->avoid = AVOID_DRAINED;
}

TEST_SEEDS(avoided_links_carry_nothing_unless_they_must, 3)
{
	static const char *const engines[] = { "tree", "general", "updown" };
	struct fabric *fabric = generated("fattree2 8");
	struct port *drained = uplink(fabric, "leaf1", 0);
	const struct node *spine = port_node(fabric, port_peer(fabric, uplink(fabric, "leaf1", 1)));
	unsigned through_spine = 0;

	avoid(fabric, drained);
	FOR_EACH_PORT (port, fabric, spine)
		avoid(fabric, port);
	for (unsigned i = 0; i < 4; i++)
		avoid(fabric, uplink(fabric, "leaf2", i));

	struct tables *tables = must_route(fabric, engines[seed]).tables;
	FOR_EACH_PORT (port, fabric, spine)
		through_spine += pairs_through(fabric, tables, port);
	ck_assert_uint_eq(through_spine, 0);
	ck_assert_uint_eq(pairs_through(fabric, tables, drained), 0);
	ck_assert_uint_gt(pairs_through(fabric, tables, uplink(fabric, "leaf2", 2)), 0);
	ck_assert_uint_gt(pairs_through(fabric, tables, uplink(fabric, "leaf2", 3)), 0);
	tables_release(tables);
	fabric_destroy(fabric);
}

TEST(shifts_follow_the_given_order_of_hosts)
{
	struct fabric *fabric = generated("fattree2 8");
	struct routing_options options = { 0 };

	for (unsigned i = 0; i < 32; i++)
		VEC_PUSH(&options.host_order, host_port(fabric, i / 4 * 4 + (i + i / 4) % 4));

	struct tables *ordered = route_with(fabric, &options).tables;
	struct tables *by_name = must_route(fabric, NULL).tables;
	ck_assert_double_eq(score_tables(fabric, ordered, &options).shift_throughput, 1);
	ck_assert_double_lt(score_tables(fabric, by_name, &options).shift_throughput, 0.9);
	tables_release(ordered);
	tables_release(by_name);
	VEC_FREE(&options.host_order);
	fabric_destroy(fabric);
}

/* By name, the first host of every leaf would arrive through the same spine. */
TEST_SEEDS(hosts_set_apart_are_balanced_among_themselves, 2)
{
	struct fabric *fabric = generated("fattree2 8");
	struct routing_options options = { 0 };
	index_vec *list = seed ? &options.storage : &options.compute;
	const struct node *leaf = port_node(fabric, uplink(fabric, "leaf7", 0));
	uint64_t exits = 0;

	for (unsigned i = 0; i < 4; i++)
		VEC_PUSH(list, host_port(fabric, i * 4));

	struct tables *tables = route_with(fabric, &options).tables;
	VEC_FOREACH (port, list)
		exits |= 1u << tables_port(tables, leaf->switch_index,
					   fabric_port(fabric, *port)->lid);
	ck_assert_int_eq(__builtin_popcountll(exits), 4);
	ck_assert_uint_eq(score_tables(fabric, tables, &options).hosts, seed ? 28 : 4);
	tables_release(tables);
	VEC_FREE(list);
	fabric_destroy(fabric);
}

TEST_SEEDS(given_roots_make_the_top_level, 2)
{
	const char *engines[] = { seed ? "tree" : "updown", NULL };
	struct routing_options options = { .engines = engines };
	struct fabric *fabric = bare_switches(6);

	/* With as many hosts on the spines as on the leaves, only the operator can tell. */
	for (uint32_t sw = 0; sw < 6; sw++)
		add_host(fabric, sw, NULL);
	for (uint32_t spine = 0; spine < 2; spine++) {
		VEC_PUSH(&options.roots, spine);
		for (uint32_t leaf = 2; leaf < 6; leaf++)
			add_cable(fabric, leaf, spine);
	}
	assign_lids(fabric, 0);

	struct routing routing = route_with(fabric, &options);
	REQUIRE_CONTAINS(routing.reason, seed ? "(4 + 2 switches)" : "the 2 roots given");
	ck_assert_double_eq(score_tables(fabric, routing.tables, NULL).stretch, 1);
	tables_release(routing.tables);
	VEC_FREE(&options.roots);
	fabric_destroy(fabric);
}
