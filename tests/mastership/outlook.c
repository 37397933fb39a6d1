#include "manager/mastership/outlook.h"

#include "tests/mastership/managers.h"

static struct rig_manager *start_observer(struct rig *rig, const char *yaml)
{
	struct rig_manager *observer = rig_add_manager(rig, "h7");

	observer->options.observe = true;
	if (yaml)
		rig_write_config(observer, yaml);
	rig_start(observer);
	manager_add_feature(observer->manager, &outlook_feature);
	return observer;
}

TEST(an_observer_never_manages_even_a_cold_fabric)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct rig_manager *observer = start_observer(rig, NULL);

	rig_run(rig, 120 * SECONDS);
	REQUIRE_CONTAINS(status_text(observer), "\"role\": \"observer\"");
	REQUIRE_CONTAINS(status_text(observer), "no-master");
	REQUIRE_CONTAINS(status_text(observer), "\"lids_given\": 14");
	rig_command_expecting(observer, COMMAND_REFUSED, "handover", NULL);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);

	rig_wait_up(start_manager(rig, "h0", 0));
	ck_assert_uint_eq(mastership_election(rig->managers.items[1]->manager)->peers.all.count, 0);
	rig_destroy(rig);
}

TEST(a_preview_shows_what_the_configuration_would_change)
{
	struct rig *rig = rig_with_master(0);
	struct rig_manager *observer =
		start_observer(rig, "partitions: [{name: pair, pkey: 0x10, full: [h2, h3]}]");
	json_t *preview = rig_command(observer, "preview", NULL);

	ck_assert_int_eq(json_get_integer(preview, "routes_moved"), 0);
	ck_assert_int_eq(json_get_integer(preview, "lids_changed"), 0);
	ck_assert_int_ge(json_get_integer(preview, "pkey_tables_changed"), 2);
	ck_assert_uint_eq(mad_engine_counters(observer->manager->engine)->sets, 0);
	rig_destroy(rig);
}

TEST(status_says_what_a_rebalance_would_gain_over_adopted_routes)
{
	struct rig *rig = rig_with_master(0);
	char host[8];

	/* Sound, and every cable is used, but only two routes go by spine1. */
	rig_kill(rig->first);
	for (unsigned number = 0; number < 8; number++) {
		snprintf(host, sizeof(host), "h%u", number);
		for (unsigned leaf = 0; leaf < 4; leaf++)
			if (leaf != number / 2)
				rig_fault(rig, "route leaf%u %u %u", leaf, rig_lid(rig, host),
					  leaf % 2 == 0 && number == 2 * leaf + 2 ? 4 : 3);
	}
	sim_clear_counters(rig->sim);
	rig_start(rig->first);
	manager_add_feature(rig->manager, &outlook_feature);
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);

	json_t *gain = json_object_get(rig_command(rig->first, "status", NULL), "rebalance");
	ck_assert_int_gt(json_get_integer(gain, "shift_throughput_gain_percent"), 30);
	ck_assert_int_gt(json_get_integer(gain, "routes_moved"), 0);

	manager_rebalance(rig->manager);
	rig_settle(rig);
	ck_assert_ptr_null(json_object_get(rig_command(rig->first, "status", NULL), "rebalance"));
	rig_destroy(rig);
}

TEST(unsound_tables_are_replaced_with_the_reason)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 0);

	rig_kill(rig->first);
	rig_fault(rig, "route spine0 %u 3", rig_lid(rig, "h2"));
	rig_fault(rig, "route leaf2 %u 3", rig_lid(rig, "h2"));
	rig_wait_up(standby);
	REQUIRE_SOUND(rig);
	REQUIRE(test_log_count("loop"), "no reason was logged");
	rig_destroy(rig);
}

TEST(a_preview_counts_the_routes_that_an_unused_cable_would_get)
{
	struct rig *rig = rig_with_master(0);
	char host[8];

	for (unsigned number = 0; number < 8; number++) {
		snprintf(host, sizeof(host), "h%u", number);
		for (unsigned leaf = 0; leaf < 4; leaf++)
			if (leaf != number / 2)
				rig_fault(rig, "route leaf%u %u 3", leaf, rig_lid(rig, host));
	}

	json_t *preview = rig_command(start_observer(rig, NULL), "preview", NULL);
	ck_assert_int_gt(json_get_integer(preview, "routes_moved"), 0);
	REQUIRE_CONTAINS(json_get_text(preview, "reason"), "made without the cable");
	rig_destroy(rig);
}
