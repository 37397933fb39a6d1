#include "tests/support/rig.h"
#include "tests/support/traffic.h"

static void bounce(struct rig *rig, uint32_t port)
{
	sim_unlink(rig->sim, port);
	rig_run(rig, 2 * SECONDS);
	sim_relink(rig->sim, port);
	rig_run(rig, 2 * SECONDS);
}

static json_int_t held_seconds(struct rig *rig)
{
	json_t *links =
		json_object_get(rig_command(rig->first, "maintenance", NULL), "flapping_links");

	return json_get_integer(json_array_get(links, 0), "held_seconds");
}

TEST(the_first_return_is_free_and_later_holds_double)
{
	struct rig *rig = rig_up("fattree2 6");
	uint32_t trunk = rig_port(rig, "spine1:3");
	unsigned routes = traffic_routes_over(rig, trunk);

	bounce(rig, trunk);
	ck_assert_int_eq(traffic_routes_over(rig, trunk), routes);
	ck_assert_int_eq(test_log_count("flapping"), 0);

	for (json_int_t hold = 10; hold <= 40; hold *= 2) {
		bounce(rig, trunk);
		REQUIRE_SOUND(rig);
		ck_assert_int_eq(held_seconds(rig), hold - 1);
		rig_run(rig, (hold - 3) * SECONDS);
		ck_assert_int_eq(traffic_routes_over(rig, trunk), 0);
		rig_run(rig, 3 * SECONDS);
		ck_assert_int_eq(traffic_routes_over(rig, trunk), routes);
	}

	rig_run(rig, 601 * SECONDS);
	bounce(rig, trunk);
	ck_assert_int_eq(traffic_routes_over(rig, trunk), routes);
	rig_destroy(rig);
}

TEST_SEEDS(a_flapping_link_is_named_once_and_moves_no_more_routes, 3)
{
	static const int intervals[] = { 20, 400, 3000 };
	struct rig *rig = rig_up("fattree2 6");
	struct routing first = rig->manager->plan->reroute.routing;

	rig_fault(rig, "flap spine1 3 100000 %d", intervals[seed]);
	rig_run(rig, 15 * SECONDS);
	sim_clear_counters(rig->sim);
	rig_run(rig, 20 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_eq(traffic_lost_pairs(rig), 0);
	ck_assert_int_eq(test_log_count("is flapping"), 1);
	ck_assert_str_eq(rig->manager->plan->reroute.routing.engine, first.engine);

	json_t *status = manager_status(rig->manager);
	ck_assert_int_eq(json_get_integer(status, "damped_links"), 1);
	REQUIRE_CONTAINS(rig_text(rig, status), "spine1");
	REQUIRE_CONTAINS(rig_text(rig, status), "port 3");
	json_decref(status);
	rig_destroy(rig);
}

TEST(an_only_way_is_named_but_used)
{
	struct rig *rig = rig_up("fattree2 2");
	uint32_t trunk = rig_trunk(rig, 1), host = rig_port(rig, "h1");

	for (int i = 0; i < 4; i++) {
		bounce(rig, trunk);
		REQUIRE_SOUND(rig);
		bounce(rig, host);
		REQUIRE_SOUND(rig);
	}

	json_t *status = manager_status(rig->manager);
	REQUIRE_CONTAINS(rig_text(rig, status), "in use as the only way");
	ck_assert_int_eq(test_log_count("is flapping, and stays in use"), 1);
	json_decref(status);
	rig_destroy(rig);
}

TEST(a_hold_outlasts_a_restart_and_ends_on_command)
{
	struct rig *rig = rig_up("fattree2 6");
	uint32_t trunk = rig_port(rig, "spine1:3");

	for (int i = 0; i < 6; i++)
		bounce(rig, trunk);
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert_int_eq(traffic_routes_over(rig, trunk), 0);
	ck_assert_int_gt(held_seconds(rig), 100);
	rig_command(rig->first, "undrain", "{'place': 'spine1:3'}");
	ck_assert_int_gt(traffic_routes_over(rig, trunk), 0);
	rig_destroy(rig);
}

TEST(damping_can_be_switched_off)
{
	struct rig *rig = rig_create("fattree2 6", 0);
	uint32_t trunk = rig_port(rig, "spine1:3");

	rig_write_config(rig_add_manager(rig, NULL), "damping: {enabled: false}\n");
	rig_start(rig->first);
	rig_wait_up(rig->first);
	for (int i = 0; i < 3; i++)
		bounce(rig, trunk);
	ck_assert_int_gt(traffic_routes_over(rig, trunk), 0);
	ck_assert_int_eq(test_log_count("is flapping"), 1);
	rig_destroy(rig);
}
