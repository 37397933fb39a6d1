#include "base/parallel.h"
#include "fabric/topology/topology.h"
#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

static const char *const engine_names[] = { "auto", "general", "updown", "tree" };

/* The proof has passed already. Engines promise more: every switch has every LID. */
static void require_complete(const struct fabric *fabric, const struct tables *tables)
{
	struct path path;

	VEC_FOREACH (sw, &fabric->switches)
		VEC_FOREACH (to, &fabric->ports)
			for (unsigned i = 0; port_is_end(fabric, to) && i < 1u << to->lmc; i++)
				REQUIRE(tables_walk(fabric, tables,
						    fabric_node(fabric, sw->node)->first_port,
						    to->lid + i, &path),
					"LID %u does not arrive", to->lid + i);
}

/* Only the tree engine may decline, and never because the proof refused its tables. */
static void require_routed(struct fabric *fabric, const char *engine)
{
	const char *engines[] = { engine, NULL };
	struct routing_options options = { .engines = engines };
	struct routing routing;
	struct error error;

	if (routing_compute(fabric, &options, &routing, &error))
		require_complete(fabric, routing.tables);
	else
		REQUIRE_CONTAINS(error.text, "the tree engine does not fit");
	tables_release(routing.tables);
	fabric_destroy(fabric);
}

TEST_SEEDS(every_engine_routes_random_graphs, 60)
{
	struct random random = { seed };

	require_routed(random_graph(&random), engine_names[seed % ARRAY_LENGTH(engine_names)]);
}

TEST_SEEDS(every_engine_routes_damaged_trees, 60)
{
	struct random random = { seed };

	require_routed(random_tree(&random), engine_names[seed % ARRAY_LENGTH(engine_names)]);
}

TEST_SEEDS(every_engine_routes_edges_and_directors, 24)
{
	struct random random = { seed };
	char recipe[80];

	snprintf(recipe, sizeof(recipe), "directors 8 %u %u %u %u --cut 0.%02u --shuffle --seed %u",
		 3 + (unsigned)seed % 8, 1 + (unsigned)seed % 3, 2 + (unsigned)seed / 12 % 2,
		 random_below(&random, 6), (unsigned)seed % 5 * 7, (unsigned)seed);

	struct fabric *fabric = generated(recipe);
	for (uint32_t sw = 0; seed % 7 < 3 && sw < fabric->switches.count; sw++)
		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
			if (port->peer == NO_INDEX) {
				add_host(fabric, sw, "Mellanox Technologies Aggregation Node");
				break;
			}
	assign_lids(fabric, random_below(&random, 2));
	require_routed(fabric, engine_names[seed % ARRAY_LENGTH(engine_names)]);
}

TEST_SEEDS(a_full_tree_runs_every_shift_at_line_rate_however_it_is_plugged, 3)
{
	static const char *const recipes[] = { "fattree2 12 --shuffle", "fattree3 8 --shuffle",
					       "fattree3 8 5 --shuffle --seed 7" };
	struct outcome outcome = route_and_score(generated(recipes[seed]), NULL);

	ck_assert_str_eq(outcome.routing.engine, "tree");
	ck_assert_double_eq(outcome.score.shift_throughput, 1);
	ck_assert_double_eq(outcome.score.stretch, 1);
}

/* Four leaves of four hosts, and two directors of two line chips and two spine chips. */
static struct fabric *directors(void)
{
	enum { LEAVES = 4, LINE = LEAVES, SPINE = LINE + 8, SWITCHES = SPINE + 4 };
	struct fabric *fabric = bare_switches(SWITCHES);

	for (uint32_t leaf = 0; leaf < LEAVES; leaf++)
		for (uint32_t i = 0; i < 4; i++) {
			add_host(fabric, leaf, NULL);
			add_cable(fabric, leaf, LINE + leaf / 2 * 4 + i);
		}
	for (uint32_t line = 0; line < 8; line++)
		for (uint32_t spine = 0; spine < 2; spine++)
			add_cable(fabric, LINE + line, SPINE + line % 4 / 2 * 2 + spine);
	for (uint32_t sw = 0; sw < SWITCHES; sw++)
		add_host(fabric, sw, "Mellanox Technologies Aggregation Node");
	assign_lids(fabric, 0);
	return fabric;
}

TEST(directors_with_aggregation_nodes_are_a_tree)
{
	struct outcome outcome = route_and_score(directors(), NULL);

	REQUIRE_CONTAINS(outcome.routing.reason, "a tree of 3 levels (4 + 8 + 4 switches)");
	ck_assert_double_eq(outcome.score.shift_throughput, 1);
}

TEST(rails_run_every_shift_at_line_rate)
{
	enum { RAILS = 4 };
	struct fabric *fabric = bare_switches(2 * RAILS);
	char name[32];

	for (uint32_t rail = 0; rail < RAILS; rail++)
		for (uint32_t i = 0; i < RAILS; i++) {
			snprintf(name, sizeof(name), "gpu%u mlx5_%u", i, rail);
			add_host(fabric, rail, name);
			add_cable(fabric, rail, RAILS + i);
		}
	assign_lids(fabric, 0);
	ck_assert_double_eq(route_and_score(fabric, NULL).score.shift_throughput, 1);
}

TEST(empty_leaves_and_pods_are_not_taken_for_top_switches)
{
	struct fabric *fabric = generated("fattree3 6");

	VEC_FOREACH (port, &fabric->ports) {
		const char *name = port_node(fabric, port)->description;

		if (port->peer != NO_INDEX && port_peer_switch(fabric, port) == NO_INDEX &&
		    (!strncmp(name, "leaf5.", 6) || !strcmp(name, "leaf2.1")))
			fabric_disconnect(fabric, port_index(fabric, port));
	}
	REQUIRE_CONTAINS(route_and_score(fabric, NULL).routing.reason, "(18 + 18 + 9 switches)");
}

TEST(an_engine_that_does_not_fit_is_refused_with_the_reason)
{
	struct fabric *fabric = generated("ring 5 1");
	const char *engines[] = { "tree", NULL, NULL };
	struct routing_options options = { .engines = engines };
	struct routing routing;
	struct error error;

	ck_assert(!routing_compute(fabric, &options, &routing, &error));
	REQUIRE_CONTAINS(error.text, "the tree engine does not fit: switches with hosts");

	engines[1] = "updown";
	REQUIRE(routing_compute(fabric, &options, &routing, &error), "%s", error.text);
	ck_assert_str_eq(routing.engine, "updown");
	REQUIRE_CONTAINS(routing.reason, "the tree engine does not fit");
	tables_release(routing.tables);

	engines[1] = "ftree";
	ck_assert(!routing_compute(fabric, &options, &routing, &error));
	REQUIRE_CONTAINS(error.text, "use auto, tree, general or updown");
	fabric_destroy(fabric);
}

TEST(leaves_without_a_common_spine_go_to_the_general_engine)
{
	struct fabric *fabric = bare_switches(5);

	for (uint32_t leaf = 0; leaf < 3; leaf++)
		add_host(fabric, leaf, NULL);
	for (uint32_t spine = 0; spine < 2; spine++) {
		add_cable(fabric, spine, 3 + spine);
		add_cable(fabric, spine + 1, 3 + spine);
	}
	assign_lids(fabric, 0);

	struct outcome outcome = route_and_score(fabric, NULL);
	ck_assert_str_eq(outcome.routing.engine, "general");
	REQUIRE_CONTAINS(outcome.routing.reason, "share no upper switch");
}

TEST(the_general_engine_beats_updown_on_a_torus)
{
	struct score general = route_and_score(generated("torus 5 5 1 2"), NULL).score;
	struct score updown = route_and_score(generated("torus 5 5 1 2"), "updown").score;

	ck_assert_double_gt(general.random_throughput, 1.03 * updown.random_throughput);
	ck_assert_double_gt(general.shift_throughput, 1.1 * updown.shift_throughput);
}

TEST(pieces_are_routed_apart_and_named)
{
	struct fabric *fabric = bare_switches(4);

	add_cable(fabric, 0, 1);
	add_cable(fabric, 2, 3);
	for (uint32_t i = 0; i < 5; i++)
		add_host(fabric, 3 - i % 4, NULL);
	assign_lids(fabric, 0);

	struct outcome outcome = route_and_score(fabric, NULL);
	REQUIRE_CONTAINS(outcome.routing.reason, "in 2 pieces");
	REQUIRE_CONTAINS(outcome.routing.reason, "3 hosts around \"switch2\"");
	REQUIRE_CONTAINS(outcome.routing.reason, "2 hosts around \"switch0\"");
	ck_assert_uint_eq(outcome.score.lost_pairs, 2 * 3 * 2);
}

TEST_SEEDS(tables_do_not_depend_on_threads, 3)
{
	static const char *const recipes[] = { "random 12 4 2", "fattree3 10 --cut 0.05",
					       "directors 12 20 3 2 3 --cut 0.03" };
	struct fabric *fabric = generated(recipes[seed]);

	parallel_set_threads(1);
	struct tables *alone = must_route(fabric, NULL).tables;
	parallel_set_threads(5);
	struct tables *together = must_route(fabric, NULL).tables;
	parallel_set_threads(0);

	ck_assert_mem_eq(alone->ports, together->ports,
			 (size_t)alone->switch_count * alone->stride);
	tables_release(alone);
	tables_release(together);
	fabric_destroy(fabric);
}

TEST_SEEDS(the_lids_of_a_range_take_different_paths, 4)
{
	struct fabric *fabric = generated(seed == 1 ? "torus 3 3 3 1" : "fattree3 6 3");
	unsigned far_pairs = 0, different = 0;
	struct path first, second;

	assign_lids(fabric, 1);

	struct tables *tables = must_route(fabric, engine_names[seed]).tables;
	VEC_FOREACH (from, &fabric->ports)
		VEC_FOREACH (to, &fabric->ports) {
			if (!port_is_host(fabric, from) || !port_is_host(fabric, to))
				continue;
			tables_walk(fabric, tables, port_index(fabric, from), to->lid, &first);
			tables_walk(fabric, tables, port_index(fabric, from), to->lid + 1, &second);
			if (first.count < 4)
				continue;
			far_pairs++;
			different += memcmp(first.egress, second.egress, 4 * sizeof(uint32_t)) != 0;
		}
	/* A torus on one VL has few legal paths to choose from. */
	REQUIRE(different >= (seed == 1 ? far_pairs / 3 : far_pairs), "only %u of %u differ",
		different, far_pairs);
	tables_release(tables);
	fabric_destroy(fabric);
}

TEST_SEEDS(a_slow_link_carries_less, 4)
{
	struct fabric *fabric = generated("fattree2 8");
	struct port *slow = uplink(fabric, "leaf3", 0), *fast = uplink(fabric, "leaf3", 1);

	slow->rate.lanes = port_peer(fabric, slow)->rate.lanes = 1;

	struct tables *tables = must_route(fabric, engine_names[seed]).tables;
	ck_assert_uint_lt(2 * pairs_through(fabric, tables, slow),
			  pairs_through(fabric, tables, fast));
	ck_assert_uint_lt(2 * pairs_through(fabric, tables, port_peer(fabric, slow)),
			  pairs_through(fabric, tables, port_peer(fabric, fast)));
	tables_release(tables);
	fabric_destroy(fabric);
}
