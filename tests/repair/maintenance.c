/* Ordinary maintenance costs no balance, and moves no route that it need not. */
#include "routing/score/score.h"
#include "tests/support/traffic.h"

static double throughput(const struct rig *rig)
{
	struct subnet *subnet = rig_snapshot(rig);
	struct score score = score_throughput(subnet->fabric, subnet->tables, NULL);

	subnet_release(subnet);
	return score.random_throughput;
}

static void power_spines(struct rig *rig, unsigned count, const char *state)
{
	for (unsigned spine = 0; spine < count; spine++)
		rig_fault(rig, "power spine%u %s", spine, state);
}

static json_t *drain(struct rig *rig, enum command_status status, const char *place, bool force)
{
	char arguments[96];

	snprintf(arguments, sizeof(arguments), "{'place': '%s', 'force': %s}", place,
		 force ? "true" : "false");
	return rig_command_expecting(rig->first, status, "drain", arguments);
}

TEST_SEEDS(spines_that_return_while_no_manager_runs_take_their_share, 2)
{
	struct rig *rig = rig_up("fattree2 12");
	double cold = throughput(rig);

	power_spines(rig, seed ? 1 : 3, "off");
	rig_settle(rig);
	ck_assert_double_lt(throughput(rig), 0.95 * cold);
	rig_kill(rig->first);
	power_spines(rig, seed ? 1 : 3, "on");
	rig_start(rig->first);
	rig_run(rig, 10 * SECONDS);
	ck_assert_double_ge(throughput(rig), 0.98 * cold);

	sim_clear_counters(rig->sim);
	rig_restart(rig->first);
	rig_run(rig, 10 * SECONDS);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST(a_freeze_puts_off_the_share_of_a_cable_that_returned_unseen)
{
	struct rig *rig = rig_up("fattree2 8");

	rig_fault(rig, "unlink spine1 3");
	rig_settle(rig);
	rig_command(rig->first, "freeze", NULL);
	rig_kill(rig->first);
	rig_fault(rig, "relink spine1 3");
	rig_start(rig->first);
	rig_run(rig, 10 * SECONDS);
	ck_assert_uint_eq(traffic_routes_over(rig, rig_port(rig, "spine1:3")), 0);
	rig_command(rig->first, "unfreeze", NULL);
	rig_settle(rig);
	ck_assert_uint_gt(traffic_routes_over(rig, rig_port(rig, "spine1:3")), 0);
	rig_destroy(rig);
}

TEST(a_drained_spine_is_switched_off_and_on_and_no_route_moves)
{
	struct rig *rig = rig_up("fattree2 12 --cut 0.1");
	double cold = throughput(rig);

	drain(rig, COMMAND_OK, "spine1", true);

	struct subnet *before = rig_snapshot(rig);
	rig_fault(rig, "power spine1 off");
	rig_settle(rig);
	rig_fault(rig, "power spine1 on");
	rig_run(rig, 10 * SECONDS);

	struct subnet *after = rig_snapshot(rig);
	VEC_FOREACH (model, &before->fabric->switches) {
		const struct node *node = fabric_node(before->fabric, model->node);
		uint32_t row = fabric_find_switch(after->fabric, node->guid);

		VEC_FOREACH (host, &before->fabric->ports)
			if (!strncmp(node->description, "leaf", 4) &&
			    port_is_host(before->fabric, host))
				ck_assert_uint_eq(
					tables_port(after->tables, row, host->lid),
					tables_port(before->tables, node->switch_index, host->lid));
	}
	rig_command(rig->first, "undrain", "{'place': 'spine1'}");
	ck_assert_double_ge(throughput(rig), 0.98 * cold);
	subnet_release(before);
	subnet_release(after);
	rig_destroy(rig);
}

/* With seed 1, each spine is switched off once it is drained. */
TEST_SEEDS(a_drain_shows_its_cost_and_needs_force_under_half, 2)
{
	struct rig *rig = rig_up("fattree2 8");

	for (unsigned spine = 0; spine < 2; spine++) {
		double before = throughput(rig);
		json_t *result = drain(rig, COMMAND_OK, spine ? "spine1" : "spine0", false);
		json_t *leaf = json_object_get(result, "tightest_leaf");

		ck_assert_double_eq(json_get_number(leaf, "share_left"), spine ? 0.5 : 0.75);
		ck_assert_double_gt(json_get_number(result, "uplink_gbps_taken"), 0);
		ck_assert_double_eq_tol(
			json_get_number(json_object_get(result, "before"), "random_throughput"),
			before, 1e-9);
		ck_assert_double_eq_tol(
			json_get_number(json_object_get(result, "after"), "random_throughput"),
			throughput(rig), 1e-9);
		power_spines(rig, seed ? spine + 1 : 0, "off");
		rig_settle(rig);
	}
	ck_assert_ptr_null(
		strstr(rig_text(rig, rig_command(rig->first, "status", NULL)), "capacity-drained"));
	REQUIRE_CONTAINS(json_get_text(drain(rig, COMMAND_REFUSED, "spine2", false), "error"),
			 "has 25% of its uplink capacity left");
	REQUIRE_CONTAINS(json_get_text(drain(rig, COMMAND_REFUSED, "spine2:1", false), "error"),
			 "--force");
	ck_assert_uint_gt(traffic_routes_over(rig, rig_port(rig, "spine2:1")), 0);
	drain(rig, COMMAND_OK, "spine2", true);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "status", NULL)),
			 "capacity-drained");
	rig_destroy(rig);
}
