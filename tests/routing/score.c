#include "routing/score/score.h"

#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

/* Two switches of two hosts each, joined by one cable. */
static struct fabric *dumbbell(uint32_t *cable)
{
	struct fabric *fabric = bare_switches(2);

	*cable = add_cable(fabric, 0, 1);
	for (uint32_t i = 0; i < 4; i++)
		add_host(fabric, i / 2, NULL);
	add_host(fabric, 0, "Mellanox Technologies Aggregation Node");
	assign_lids(fabric, 0);
	return fabric;
}

TEST(the_figures_match_those_worked_out_on_paper)
{
	uint32_t cable;
	struct fabric *fabric = dumbbell(&cable);
	struct tables *tables = must_route(fabric, NULL).tables;
	struct score score = score_tables(fabric, tables, NULL);

	/* The shift by two halves every flow, and so do 4 of the 24 permutations. */
	ck_assert_uint_eq(score.hosts, 4);
	ck_assert_double_eq_tol(score.shift_throughput, 2.5 / 3, 1e-6);
	ck_assert_double_eq_tol(score.random_throughput, 22.0 / 24, 0.02);
	ck_assert_double_eq(score.stretch, 1);
	ck_assert_uint_eq(score.busiest_count, 2);
	ck_assert_uint_eq(score.busiest[0].port, cable);
	ck_assert_uint_eq(score.busiest[0].pairs, 4);
	tables_release(tables);
	fabric_destroy(fabric);
}

TEST_SEEDS(flows_that_are_lost_or_loop_count_for_nothing, 2)
{
	uint32_t cable;
	struct fabric *fabric = dumbbell(&cable);
	struct tables *tables = must_route(fabric, NULL).tables;
	const struct port *host = port_peer(fabric, node_port(fabric, switch_node(fabric, 0), 2));

	tables_row(tables, 0)[host->lid] = seed ? fabric_port(fabric, cable)->number : NO_ROUTE;

	struct score score = score_tables(fabric, tables, NULL);
	ck_assert_uint_eq(score.lost_pairs, 3);
	ck_assert_double_eq_tol(score.shift_throughput, (3 + 2 + 3) / 12.0, 1e-6);
	tables_release(tables);
	fabric_destroy(fabric);
}
