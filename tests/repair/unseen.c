/* A host that a new manager cannot see, because it answers nothing, but whose link is Active. */
#include "tests/support/rig.h"

static struct rig *rig_with_unseen_host(const char *recipe, const char *host, uint16_t lid)
{
	struct rig *rig = rig_create(recipe, 1);

	sim_end_port(rig->sim, rig_port(rig, host))->lid = lid;
	rig_start(rig_add_manager(rig, NULL));
	rig_wait_up(rig->first);
	rig_fault(rig, "silent %s on", host);
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	return rig;
}

TEST(an_unseen_host_in_a_tree_is_no_reason_to_warn)
{
	struct rig *rig = rig_with_unseen_host("fattree2 8", "h5", 200);

	rig_fault(rig, "unlink leaf2 5");
	rig_wait_up(rig->first);
	ck_assert_uint_eq(test_log_count("withdrawn"), 0);
	rig_destroy(rig);
}

TEST_SEEDS(the_hosts_of_an_unseen_leaf_keep_their_routes_through_repairs, 4)
{
	static const char *const cables[] = { "leaf1.0 5", "leaf1.2 6", "spine1.0 5", "leaf3.0 7" };
	struct rig *rig = rig_create("fattree3 8", 1);

	rig_start(rig_add_manager(rig, NULL));
	rig_wait_up(rig->first);
	rig_fault(rig, "silent leaf1.1 on");
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	for (int turn = 0; turn < 2; turn++) {
		rig_fault(rig, "%s %s", turn ? "relink" : "unlink", cables[seed]);
		rig_run(rig, 60 * SECONDS);
	}
	ck_assert_uint_eq(test_log_count("are withdrawn until"), 0);
	ck_assert(rig_can_send(rig, rig_port(rig, "h0"), rig_port(rig, "h20"), 0xffff, 0));
	rig_destroy(rig);
}

TEST(the_routes_to_an_unseen_host_with_the_highest_lid_are_adopted)
{
	struct rig *rig = rig_with_unseen_host("fattree2 8", "h5", 200);

	sim_clear_counters(rig->sim);
	rig_fault(rig, "silent h5 off");
	rig_wait_up(rig->first);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}
