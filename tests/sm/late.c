/* One slow, flooding, flapping or unresponsive node delays no other. */
#include "conf/conf.h"
#include "fabric/port_tables.h"
#include "manager/core/cycle.h"
#include "tests/conf/support.h"
#include "tests/support/rig.h"
#include "tests/support/traffic.h"

/* Less than one answer of a slow node takes, with room for the pause between two plans. */
#define PROMPTLY (140 * MILLISECONDS)

#define TENANT                                                                                  \
	"partitions: [{name: default, pkey: 0x7fff, full: [all]}, {name: a, pkey: 0x10, full: " \
	"[all-hosts]}]"

static struct rig *rig;

static void set_policy(const char *yaml)
{
	struct policy *policy = must_load(yaml);

	manager_set_policy(rig->manager, policy);
	policy_release(policy);
}

static uint8_t state_at(const char *place)
{
	return sim_port(rig->sim, rig_port(rig, place))->state;
}

static bool is_tenant(const char *name)
{
	struct subnet *held = rig_snapshot(rig);
	uint32_t port = fabric_find_end_port(held->fabric,
					     fabric_port(rig->fabric, rig_port(rig, name))->guid);
	bool member = port_membership(held->fabric, fabric_port(held->fabric, port), 0x10);

	subnet_release(held);
	return member;
}

static bool is_known_as_tenant(const char *name)
{
	const struct fabric *live = sm_fabric(rig->manager->sm);
	uint32_t port =
		fabric_find_end_port(live, fabric_port(rig->fabric, rig_port(rig, name))->guid);

	return port_membership(live, fabric_port(live, port), 0x10);
}

static void require_repair(usec_t limit)
{
	rig_fault(rig, "unlink leaf4 5");
	ck_assert_uint_gt(traffic_lost_pairs(rig), 0);
	RIG_WITHIN(rig, limit, !traffic_lost_pairs(rig));
}

static const char *const floods[] = { "h9 1 144", "leaf2 1 128" };

static void start_flood(int which)
{
	rig_fault(rig, "delay %s 150", which ? "leaf2" : "h9");
	rig_fault(rig, "trap-flood %s 600 50", floods[which]);
	rig_run(rig, 1 * SECONDS);
}

TEST(a_slow_host_that_floods_delays_no_repair)
{
	rig = rig_up("fattree2 8");
	start_flood(0);
	rig_fault(rig, "unlink leaf4 5");
	RIG_WITHIN(rig, PROMPTLY, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_slow_switch_that_floods_delays_a_repair_only_by_its_own_blocks)
{
	rig = rig_up("fattree2 8");
	start_flood(1);
	rig_fault(rig, "unlink leaf4 5");
	RIG_WITHIN(rig, 1 * SECONDS, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_slow_node_that_floods_is_written_to_all_the_same, ARRAY_LENGTH(floods))
{
	rig = rig_up("fattree2 8");
	start_flood(seed);
	rig_fault(rig, "restart h8");
	rig_fault(rig, "restart h20");
	set_policy("subnet: {timeout: 2s}");
	RIG_WITHIN(rig, 500 * MILLISECONDS, state_at("h20") == SMA_ACTIVE);
	RIG_WITHIN(rig, 20 * SECONDS,
		   rig->manager->times_up > 1 && state_at("h8") == SMA_ACTIVE &&
			   manager_settled(rig->manager));
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_host_that_takes_no_sets_delays_no_repair_and_is_known_to_be_behind, 2)
{
	rig = rig_up("fattree2 8");
	rig_fault(rig, seed ? "silent h9 on" : "drop-sets h9 on");
	set_policy(TENANT);
	rig_run(rig, PROMPTLY);
	ck_assert(is_tenant("h10") && is_known_as_tenant("h10"));
	require_repair(PROMPTLY);
	for (int i = 0; i < 100; i++) {
		ck_assert(!is_known_as_tenant("h9"));
		rig_run(rig, 200 * MILLISECONDS);
	}
	ck_assert(!is_tenant("h9"));
	rig_fault(rig, "heal");
	rig_settle(rig);
	ck_assert(is_tenant("h9") && is_known_as_tenant("h9"));
	rig_destroy(rig);
}

TEST(a_slow_host_comes_up_by_itself_while_routes_move)
{
	rig = rig_up("fattree2 8");
	rig_fault(rig, "delay h9 150");
	rig_run(rig, 5 * SECONDS);
	rig_fault(rig, "restart h9");
	RIG_UNTIL(rig, sim_end_port(rig->sim, rig_port(rig, "h9"))->lid);
	require_repair(2 * PROMPTLY);
	ck_assert_int_ne(state_at("h9"), SMA_ACTIVE);

	rig_run(rig, PROMPTLY);

	uint64_t generation = sm_generation(rig->manager->sm);
	rig_wait_up(rig->first);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(sm_generation(rig->manager->sm), generation);
	rig_destroy(rig);
}

TEST_SEEDS(a_flapping_host_delays_no_plan, 8)
{
	static const int intervals[] = { 10, 100, 1300, 2500 };

	rig = rig_up("fattree2 8");
	rig->first->workers.duration = 10 * MILLISECONDS;
	sim_timing(rig->sim)->training_time = 1 * MILLISECONDS;
	set_policy("damping: {enabled: false}");
	rig_fault(rig, "delay h9 %d", seed % 2 ? 150 : 0);
	rig_fault(rig, "flap h9 1 100000 %d", intervals[seed / 2]);
	for (int i = 0; i < 20000; i++) {
		rig_run(rig, 1 * MILLISECONDS);
		if (i % 500 == 0)
			manager_replan(rig->manager);
		RIG_WITHIN(rig, PROMPTLY,
			   strcmp(cycle_state_name(rig->manager->cycle), "applying"));
	}
	ck_assert_uint_gt(rig->manager->times_up, 1);
	require_repair(1 * SECONDS + 2 * PROMPTLY);
	rig_destroy(rig);
}

TEST(a_set_from_before_a_restart_does_not_undo_the_next_plan)
{
	rig = rig_up("fattree2 8");
	sim_timing(rig->sim)->training_time = 1 * MILLISECONDS;
	rig_run(rig, 5 * SECONDS);
	rig_fault(rig, "drop-sets h9 on");
	set_policy(TENANT);
	rig_run(rig, 10 * MILLISECONDS);
	rig_fault(rig, "drop-sets h9 off");
	rig_fault(rig, "restart h9");
	set_policy("partitions: [{name: default, pkey: 0x7fff, full: [all]}]");
	for (int i = 0; i < 100; i++) {
		rig_run(rig, 20 * MILLISECONDS);
		ck_assert(!is_tenant("h9"));
	}
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
