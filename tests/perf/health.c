#include "manager/health/health.h"

#include "tests/support/rig.h"

#define PASS (20 * SECONDS)

static struct rig *rig_with(const char *config)
{
	struct rig *rig = rig_create("fattree2 8", 1);

	rig_write_config(rig_add_manager(rig, NULL), config);
	return rig;
}

static void start(struct rig *rig)
{
	rig_start(rig->first);
	rig_wait_up(rig->first);
	rig_run(rig, 2 * SECONDS);
}

static const char *problems(struct rig *rig)
{
	return rig_text(rig, json_object_get(rig_command(rig->first, "status", NULL), "problems"));
}

static uint64_t total(struct rig *rig, const char *place, enum counter counter)
{
	const struct port *real = fabric_port(rig->fabric, rig_port(rig, place));
	struct survey *survey = health_survey(rig->manager);
	uint32_t port =
		fabric_find_port(survey->fabric, port_node(rig->fabric, real)->guid, real->number);
	uint64_t value = survey_port(survey, fabric_port(survey->fabric, port))->totals[counter];

	survey_destroy(survey);
	return value;
}

TEST(old_errors_are_reported_at_once_and_new_ones_by_rate)
{
	struct rig *rig = rig_with("version: 1");

	rig_fault(rig, "raise h5 1 SymbolErrorCounter 5000");
	start(rig);
	REQUIRE_CONTAINS(problems(rig), "had 5000 errors when it was first read");
	REQUIRE(!strstr(problems(rig), "\"error\""), "old errors are only a warning");
	rig_fault(rig, "raise leaf2 6 PortRcvErrors 99");
	rig_run(rig, PASS);
	REQUIRE(!strstr(problems(rig), "leaf2"), "below the limit");
	rig_fault(rig, "raise leaf2 6 PortRcvErrors 901");
	rig_run(rig, PASS);

	json_t *worst = json_array_get(
		json_object_get(rig_command(rig->first, "status", NULL), "problems"), 0);
	ck_assert_str_eq(json_get_text(worst, "severity"), "error");
	REQUIRE_CONTAINS(json_get_text(worst, "text"),
			 "port 6 had 1000 errors in the last hour (PortRcvErrors)");
	ck_assert_uint_eq(test_log_count("had 1000 errors"), 1);
	rig_run(rig, HOUR + PASS);
	ck_assert_str_eq(problems(rig), "[]");
	rig_destroy(rig);
}

TEST_SEEDS(counters_are_cleared_only_where_configured, 2)
{
	struct rig *rig = rig_with(seed ? "health: {clear-counters: true}" : "version: 1");

	start(rig);
	sim_clear_counters(rig->sim);
	for (int i = 0; i < 2; i++) {
		rig_fault(rig, "raise leaf1 2 LinkErrorRecoveryCounter 200");
		rig_run(rig, PASS);
	}
	ck_assert_uint_eq(total(rig, "leaf1:2", LINK_RECOVERIES), seed ? 400 : 255);
	ck_assert_uint_eq(rig_counters(rig)->sets, seed ? 2 : 0);
	ck_assert_int_eq(!strstr(problems(rig), "stuck"), seed);
	rig_destroy(rig);
}

TEST(a_node_without_an_agent_delays_nobody_and_is_seldom_asked)
{
	struct rig *rig = rig_with("sweep: {audit-period: 0s}");

	rig_fault(rig, "silent h7 on 0x1");
	rig_fault(rig, "ability h8 extended-counters 0");
	rig_fault(rig, "raise h8 1 PortXmitData 77000");
	start(rig);
	ck_assert_uint_eq(health_assessment(rig->manager)->nodes_unanswered, 1);
	ck_assert_uint_eq(health_assessment(rig->manager)->ports_read, 127);
	ck_assert_uint_ge(total(rig, "h8:1", TRANSMIT_WORDS), 77000);
	sim_clear_counters(rig->sim);
	rig_run(rig, 40 * PASS);
	ck_assert_uint_lt(sim_counters(rig->sim, rig_node(rig, "h7"))->performance_gets * 4,
			  sim_counters(rig->sim, rig_node(rig, "h6"))->performance_gets);
	rig_destroy(rig);
}

TEST(slow_congested_and_missing_parts_are_named_until_they_are_mended)
{
	struct rig *rig = rig_with("version: 1");

	start(rig);
	rig_fault(rig, "degrade h3 1 1xEDR");
	rig_fault(rig, "unlink leaf1 5");
	rig_fault(rig, "unlink h9 1");
	rig_settle(rig);
	REQUIRE_CONTAINS(problems(rig), "runs at 1xEDR, though both ends support 4xHDR");
	REQUIRE_CONTAINS(problems(rig), "has had no link since");
	REQUIRE_CONTAINS(problems(rig), "node-missing");
	ck_assert_uint_eq(health_assessment(rig->manager)->findings.count, 3);
	rig_fault(rig, "raise h3 1 PortXmitWait 4000000000");
	RIG_UNTIL(rig, test_log_count("is congested"));
	rig_fault(rig, "heal");
	rig_settle(rig);
	rig_run(rig, 2 * PASS);
	ck_assert_uint_eq(health_assessment(rig->manager)->findings.count, 0);
	rig_destroy(rig);
}

TEST(an_observer_judges_links_and_writes_nothing)
{
	struct rig *rig = rig_with("health: {enabled: false}");

	start(rig);

	struct rig_manager *observer = rig_add_manager(rig, "h20");
	observer->options.observe = true;
	rig_write_config(observer, "health: {clear-counters: true, drain-budget: 1}");
	rig_start(observer);
	rig_run(rig, PASS);
	sim_clear_counters(rig->sim);
	rig_fault(rig, "raise leaf1 5 SymbolErrorCounter 60000");
	rig_fault(rig, "raise h4 1 LinkDownedCounter 6");
	rig_run(rig, PASS);

	const char *status = rig_text(rig, rig_command(observer, "status", NULL));
	REQUIRE_CONTAINS(status, "had 60000 errors in the last hour");
	REQUIRE_CONTAINS(status, "went down 6 times");
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	rig_destroy(rig);
}

TEST(bad_links_between_switches_are_drained_within_the_budget)
{
	struct rig *rig = rig_with("health: {drain-budget: 2}");

	start(rig);
	rig_fault(rig, "raise h1 1 SymbolErrorCounter 9000");
	for (int leaf = 1; leaf <= 3; leaf++) {
		rig_fault(rig, "raise leaf%d 5 SymbolErrorCounter 2000", leaf);
		rig_run(rig, 2 * PASS);
		ck_assert_uint_eq(health_assessment(rig->manager)->links_drained, MIN(leaf, 2));
	}
	ck_assert_uint_eq(test_log_count("the budget of 2 is spent"), 1);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
