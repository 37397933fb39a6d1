/* Jobs outlast faults, restarts and failovers. */
#include "tests/jobs/cluster.h"
#include "tests/mastership/managers.h"

/* It leaves an uplink of each leaf to spare. */
#define LOOSE "h[0,4,1,8,2,12,5,16,9,20]"

TEST_SEEDS(detours_suit_the_job_and_end_with_the_fault, 4)
{
	struct rig *rig = rig_up(TREE);
	struct subnet *ordinary = rig_snapshot(rig);

	add_job(rig, "1", LOOSE);
	rig_fault(rig, "unlink leaf0 %d", 5 + seed);
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, LOOSE), 1);
	if (seed % 2)
		remove_job(rig, "1");
	rig_fault(rig, "relink leaf0 %d", 5 + seed);
	rig_settle(rig);
	if (seed % 2 == 0) {
		ck_assert_uint_eq(CROWDING(rig, LOOSE), 1);
		remove_job(rig, "1");
	}
	require_same_tables(rig, ordinary);
	subnet_release(ordinary);
	rig_destroy(rig);
}

TEST(a_cable_that_comes_and_goes_elsewhere_moves_no_ring)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);
	rig_fault(rig, "unlink leaf7 5");
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_fault(rig, "relink leaf7 5");
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_destroy(rig);
}

TEST(a_switch_that_restarts_and_a_rebalance_leave_the_rings_free)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);
	rig_fault(rig, "restart leaf1");
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_command(rig->first, "rebalance", NULL);
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_destroy(rig);
}

TEST(a_host_that_boots_late_gets_its_routes)
{
	struct rig *rig = rig_create(TREE, 1);

	rig_fault(rig, "power h8 off");
	rig_start(rig_add_manager(rig, NULL));
	rig_wait_up(rig->first);
	REQUIRE_CONTAINS(
		rig_text(rig, json_object_get(add_job(rig, "1", SCATTERED), "unknown_hosts")),
		"h8");
	ck_assert_uint_eq(CROWDING(rig, "h[0,4,1,2,12,3,16,5,20]"), 1);
	rig_fault(rig, "power h8 on");
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_destroy(rig);
}

/* With seed 1 a standby takes over. */
TEST_SEEDS(the_next_master_moves_nothing_and_takes_the_routes_back_at_the_end, 2)
{
	struct rig *rig = rig_up(TREE);
	struct subnet *ordinary = rig_snapshot(rig);

	if (seed)
		start_standby(rig, "h30", 0);
	add_job(rig, "0", "h[22,26]");
	remove_job(rig, "0");
	add_job(rig, "1", SCATTERED);
	add_job(rig, "2", SCATTERED_TOO);
	rig_run(rig, 1 * SECONDS);
	sim_clear_counters(rig->sim);
	rig_kill(rig->first);
	if (!seed)
		rig_start(rig->first);
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_str_eq(json_get_text(show_job(rig, "1"), "routes"), "own");
	ck_assert_str_ne(json_get_text(show_job(rig, "0"), "ended"), "");
	remove_job(rig, "1");
	remove_job(rig, "2");
	require_same_tables(rig, ordinary);
	subnet_release(ordinary);
	rig_destroy(rig);
}

TEST(a_cold_start_routes_the_stored_jobs)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);
	rig_kill(rig->first);
	VEC_FOREACH (each, &rig->fabric->switches)
		rig_fault(rig, "restart %s", fabric_node(rig->fabric, each->node)->description);
	rig_start(rig->first);
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_destroy(rig);
}
