#include "tests/support/rig.h"

static const char *const shapes[] = {
	"fattree2 8",	 "fattree3 4 --shuffle", "ring 7 2",
	"torus 3 3 2 1", "dragonfly 3 1 2",	 "random 12 4 2",
};

TEST_SEEDS(a_cold_fabric_comes_up_and_then_gets_no_set, ARRAY_LENGTH(shapes))
{
	struct rig *rig = rig_up(shapes[seed]);

	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_counters(rig)->refused_sets, 0);
	ck_assert_uint_eq(rig_counters(rig)->overruns, 0);
	rig_run(rig, 1 * SECONDS);
	sim_clear_counters(rig->sim);
	rig_run(rig, 200 * SECONDS);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	ck_assert_uint_eq(test_log_count("SUBNET UP"), 1);
	rig_destroy(rig);
}

TEST_SEEDS(a_restart_writes_no_forwarding_table, ARRAY_LENGTH(shapes))
{
	struct rig *rig = rig_up(shapes[seed]);

	sim_clear_counters(rig->sim);
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST_SEEDS(every_cable_can_go_and_return, 32)
{
	struct rig *rig = rig_up("fattree2 8");
	uint32_t link = rig_trunk(rig, seed);

	sim_unlink(rig->sim, link);
	RIG_WITHIN(rig, 500 * MILLISECONDS, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	sim_relink(rig->sim, link);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig->manager->times_up, 3);
	rig_destroy(rig);
}

TEST(a_trap_leads_to_reading_two_switches_and_not_the_fabric)
{
	struct rig *rig = rig_up("fattree3 8");

	sim_clear_counters(rig->sim);
	rig_fault(rig, "unlink leaf5.2 6");
	rig_wait_up(rig->first);
	ck_assert_uint_lt(rig_counters(rig)->gets, 2 * (8 + 8));
	rig_destroy(rig);
}

TEST(no_route_moves_when_the_managers_own_cable_returns)
{
	struct rig *rig = rig_up("fattree3 4");

	sim_clear_counters(rig->sim);
	sim_unlink(rig->sim, rig->first->port);
	rig_run(rig, 30 * SECONDS);
	ck_assert_uint_eq(rig->manager->times_up, 1);
	sim_relink(rig->sim, rig->first->port);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST(the_audit_mends_a_table_changed_behind_the_managers_back)
{
	struct rig *rig = rig_up("fattree2 8");
	uint8_t block[SMP_DATA_BYTES];

	memset(block, NO_ROUTE, sizeof(block));
	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h9"),
				 (struct rig_smp){ .route = "1",
						   .method = UMAD_METHOD_SET,
						   .attribute = UMAD_SM_ATTR_LINEAR_FT },
				 block),
			 0);
	ck_assert(!rig_sound(rig, &(struct error){ 0 }));
	RIG_UNTIL(rig, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(test_log_count("that this manager did not write"), 1);
	rig_destroy(rig);
}

TEST(hosts_get_their_lids_back_after_everything_lost_power)
{
	struct rig *rig = rig_up("fattree2 4");
	uint16_t lid = rig_lid(rig, "h5");

	rig_kill(rig->first);
	for (uint32_t node = 0; node < rig->fabric->nodes.count; node++)
		sim_restart(rig->sim, node);
	sim_power(rig->sim, rig_node(rig, "h2"), false);
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_lid(rig, "h5"), lid);
	rig_destroy(rig);
}
