#include "fabric/names.h"
#include "tests/support/rig.h"
#include "tests/support/traffic.h"

#include <inttypes.h>

static const char *refusal(struct rig *rig, const char *name, const char *arguments)
{
	return json_get_text(rig_command_expecting(rig->first, COMMAND_REFUSED, name, arguments),
			     "error");
}

static const char *place_at(const char *node, unsigned port)
{
	static char arguments[64];

	snprintf(arguments, sizeof(arguments), "{'place': '%s:%u'}", node, port);
	return arguments;
}

static void require_no_loss(void *rig, UNUSED const struct sim_set *set)
{
	ck_assert_int_eq(traffic_lost_pairs(rig), 0);
}

static unsigned routes_over(const struct rig *rig, const char *place)
{
	return traffic_routes_over(rig, rig_port(rig, place));
}

TEST(a_drain_moves_traffic_without_loss_and_outlasts_a_restart)
{
	struct rig *rig = rig_up("fattree2 6");
	unsigned routes = routes_over(rig, "spine1:3");
	const struct port *far =
		port_peer(rig->fabric, fabric_port(rig->fabric, rig_port(rig, "spine1:3")));

	sim_on_set(rig->sim, require_no_loss, rig);
	json_t *result =
		rig_command(rig->first, "drain", "{'place': 'spine1:3', 'reason': 'bent'}");
	ck_assert_int_eq(json_get_integer(result, "routes"), 0);
	ck_assert_int_eq(routes_over(rig, "spine1:3"), 0);

	sim_clear_counters(rig->sim);
	rig_restart(rig->first);
	rig_fault(rig, "flap spine1 3 3 3000");
	rig_run(rig, 20 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_eq(test_log_count("flapping"), 0);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "maintenance", NULL)), "bent");

	const char *other_end = place_at(port_node(rig->fabric, far)->description, far->number);
	ck_assert_int_gt(json_get_integer(rig_command(rig->first, "undrain", other_end), "routes"),
			 0);
	ck_assert_int_eq(routes_over(rig, "spine1:3"), routes);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_drained_switch_can_be_switched_off_unnoticed, 2)
{
	const char *name = seed ? "spine1.0" : "core0.1";
	struct rig *rig = rig_up("fattree3 4");
	char place[32];

	snprintf(place, sizeof(place), "{'place': '%s'}", name);
	ck_assert_int_eq(json_get_integer(rig_command(rig->first, "drain", place), "routes"), 0);
	REQUIRE_SOUND(rig);
	sim_on_set(rig->sim, require_no_loss, rig);
	rig_fault(rig, "power %s off", name);
	require_no_loss(rig, NULL);
	rig_settle(rig);

	const char *status = rig_text(rig, rig_command(rig->first, "status", NULL));
	REQUIRE_CONTAINS(status, "node-missing");
	REQUIRE(!strstr(status, "\"error\""), "a drained switch may go: %s", status);
	rig_fault(rig, "power %s on", name);
	rig_settle(rig);
	ck_assert_int_gt(json_get_integer(rig_command(rig->first, "undrain", place), "routes"), 0);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(cutting_a_host_off_needs_force)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_command(rig->first, "drain", "{'place': 'spine0'}");
	sim_clear_counters(rig->sim);
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'spine1'}"), "--force");
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'leaf2'}"), "\"h4 mlx5_0\"");
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'spine1:3'}"), "and 1 more");
	REQUIRE_CONTAINS(refusal(rig, "port disable", "{'place': 'h5:1'}"), "\"h5 mlx5_0\"");
	REQUIRE_CONTAINS(refusal(rig, "port reset", "{'place': 'h5:1'}"), "--force");
	REQUIRE_CONTAINS(refusal(rig, "port disable", "{'place': 'h0:1', 'force': true}"),
			 "manager's own link");
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'spine9'}"), "spine9");
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'spine1:9'}"), "ports 1 to 4");
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': '0x99'}"), "no node");
	rig_command_expecting(rig->first, COMMAND_MISUSED, "port reset", "{'place': 'spine1'}");
	rig_run(rig, 10 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->sets, 0);

	json_t *result = rig_command(rig->first, "drain", "{'place': 'leaf2', 'force': true}");
	ck_assert_int_eq(json_get_integer(result, "hosts_cut_off"), 2);
	ck_assert_int_gt(json_get_integer(result, "routes"), 0);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_port_is_disabled_without_loss_and_stays_so, 2)
{
	/* The manager's way to spine0 is the second one's cable. */
	const char *place = seed ? "spine0:1" : "spine1:3";
	struct rig *rig = rig_up("fattree2 6");
	const struct sma_port *port = sim_port(rig->sim, rig_port(rig, place));
	unsigned routes = routes_over(rig, place);
	char arguments[32];

	snprintf(arguments, sizeof(arguments), "{'place': '%s'}", place);
	sim_on_set(rig->sim, require_no_loss, rig);
	rig_command(rig->first, "port disable", arguments);
	ck_assert_int_eq(port->physical, SMA_DISABLED);
	rig_settle(rig);
	REQUIRE_SOUND(rig);

	sim_on_set(rig->sim, NULL, NULL);
	sim_restart(rig->sim, fabric_port(rig->fabric, rig_port(rig, place))->node);
	rig_settle(rig);
	ck_assert_int_eq(port->physical, SMA_DISABLED);

	rig_command(rig->first, "port enable", arguments);
	rig_run(rig, 5 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(routes_over(rig, place), routes);

	uint64_t downs = port->counters[SMA_LINK_DOWNED];
	rig_command(rig->first, "port enable", arguments);
	ck_assert_int_eq(port->counters[SMA_LINK_DOWNED], downs);
	rig_destroy(rig);
}

TEST(a_hosts_port_is_disabled_at_the_switch)
{
	struct rig *rig = rig_up("fattree2 4");
	uint32_t host = rig_port(rig, "h5");

	rig_command(rig->first, "port disable", "{'place': 'h5:1', 'force': true}");
	rig_settle(rig);
	ck_assert_int_eq(sim_port(rig->sim, fabric_port(rig->fabric, host)->peer)->physical,
			 SMA_DISABLED);
	rig_command(rig->first, "port enable", "{'place': 'h5:1'}");
	rig_settle(rig);
	ck_assert_int_eq(sim_port(rig->sim, host)->state, SMA_ACTIVE);
	rig_destroy(rig);
}

TEST(resets_lose_nothing_and_are_not_damped)
{
	struct rig *rig = rig_up("fattree2 6");
	unsigned routes = routes_over(rig, "spine1:3");

	sim_on_set(rig->sim, require_no_loss, rig);
	for (unsigned resets = 1; resets <= 3; resets++) {
		rig_command(rig->first, "port reset", "{'place': 'spine1:3'}");
		rig_run(rig, 4 * SECONDS);
		ck_assert_int_eq(
			sim_port(rig->sim, rig_port(rig, "spine1:3"))->counters[SMA_LINK_DOWNED],
			resets);
		ck_assert_int_eq(routes_over(rig, "spine1:3"), routes);
	}
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

static unsigned links_up(const struct rig *rig, const char *name)
{
	unsigned count = 0;

	FOR_EACH_PORT (port, rig->fabric, fabric_node(rig->fabric, rig_node(rig, name)))
		count += sim_port(rig->sim, port_index(rig->fabric, port))->state != SMA_DOWN;
	return count;
}

static void expect_success(struct command_call *call, enum command_status status, json_t *result)
{
	REQUIRE(status == COMMAND_OK, "%s", json_get_text(result, "error"));
	call->user = NULL;
	json_decref(result);
}

/* Returns the port that went down last. */
static unsigned disable_all_at_once(struct rig *rig, const char *node)
{
	struct command_call calls[6];
	unsigned last = 0;

	for (unsigned i = 0; i < ARRAY_LENGTH(calls); i++) {
		calls[i] = (struct command_call){ json_pack("{so}", "place",
							    json_sprintf("%s:%u", node, i + 1)),
						  "tester", expect_success };
		manager_command(rig->manager, "port disable", &calls[i]);
	}
	RIG_UNTIL(rig, links_up(rig, node) == 1);
	FOR_EACH_PORT (port, rig->fabric, fabric_node(rig->fabric, rig_node(rig, node)))
		if (sim_port(rig->sim, port_index(rig->fabric, port))->state != SMA_DOWN)
			last = port->number;
	for (unsigned i = 0; i < ARRAY_LENGTH(calls); i++) {
		RIG_UNTIL(rig, !calls[i].user);
		json_decref((json_t *)calls[i].arguments);
	}
	return last;
}

TEST_SEEDS(a_switch_with_every_port_disabled_can_be_brought_back, 4)
{
	struct rig *rig = rig_up("fattree2 6");
	unsigned last = 6;

	if (seed & 1)
		last = disable_all_at_once(rig, "spine1");
	else
		for (unsigned port = 1; port <= 6; port++)
			rig_command(rig->first, "port disable", place_at("spine1", port));
	rig_settle(rig);
	if (seed & 2) {
		rig_fault(rig, "restart spine1");
		rig_settle(rig);
	}
	ck_assert_int_eq(links_up(rig, "spine1"), 0);

	/* The port that was disabled last is the one whose cable was taken at its other end. */
	for (unsigned step = 0; step < 6; step++) {
		rig_command(rig->first, "port enable",
			    place_at("spine1", (last + 5 - step) % 6 + 1));
		rig_settle(rig);
	}
	ck_assert_int_eq(links_up(rig, "spine1"), 6);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_port_is_not_disabled_again_at_an_end_that_would_be_lost)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_command(rig->first, "port disable", place_at("spine1", 2));
	for (unsigned port = 1; port <= 4; port++)
		if (port != 2)
			rig_fault(rig, "unlink spine1 %u", port);
	rig_fault(rig, "restart spine1");
	rig_settle(rig);
	ck_assert_int_eq(links_up(rig, "spine1"), 0);
	rig_command(rig->first, "port enable", place_at("spine1", 2));
	rig_settle(rig);
	ck_assert_int_eq(links_up(rig, "spine1"), 1);
	rig_destroy(rig);
}

TEST(a_disabled_port_of_a_lost_switch_is_forgotten_only_by_force)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_command(rig->first, "port disable", place_at("spine1", 2));
	rig_fault(rig, "power spine1 off");
	rig_settle(rig);
	REQUIRE_CONTAINS(refusal(rig, "port enable", place_at("spine1", 2)), "--force");
	ck_assert_int_eq(json_get_integer(rig_command(rig->first, "status", NULL), "drains"), 1);
	rig_command(rig->first, "port enable", "{'place': 'spine1:2', 'force': true}");
	ck_assert_int_eq(json_get_integer(rig_command(rig->first, "status", NULL), "drains"), 0);
	rig_destroy(rig);
}

TEST(only_enable_ends_a_disable_and_it_knows_the_name_after_a_restart)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_command(rig->first, "port disable", "{'place': 'h5:1', 'force': true}");
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	REQUIRE_CONTAINS(refusal(rig, "port reset", "{'place': 'h5:1', 'force': true}"),
			 "is disabled");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "undrain", place_at("h5", 1))),
			 "ibfm port enable");
	rig_settle(rig);
	ck_assert_int_eq(links_up(rig, "h5"), 0);
	rig_command(rig->first, "port enable", place_at("h5", 1));
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

/* The manager's way to the first two is the cable itself. */
TEST_SEEDS(a_reset_takes_a_link_down_once, 3)
{
	static const char *const places[] = { "spine0:1", "leaf0:1", "h0:1" };
	struct rig *rig = rig_up("fattree2 6");
	char arguments[64];

	snprintf(arguments, sizeof(arguments), "{'place': '%s', 'force': true}", places[seed]);
	rig_command(rig->first, "port reset", arguments);
	rig_run(rig, 10 * SECONDS);
	ck_assert_int_eq(sim_port(rig->sim, rig_port(rig, places[seed]))->counters[SMA_LINK_DOWNED],
			 1);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_drain_that_leaves_traffic_fails_and_ends_when_it_can, 2)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_fault(rig, seed ? "drop-sets leaf2 on" : "flap spine0 3 3 300");
	rig_run(rig, 3 * SECONDS);
	if (seed)
		REQUIRE_CONTAINS(refusal(rig, "drain", place_at("spine1", 3)), "takes no writes");
	else
		REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "drain",
							   "{'place': 'spine1:3', 'force': true}")),
				 "damped");
	ck_assert_int_gt(routes_over(rig, "spine1:3"), 0);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "status", NULL)),
			 "still carries routes");
	rig_fault(rig, "heal");
	RIG_UNTIL(rig, !routes_over(rig, "spine1:3"));
	rig_destroy(rig);
}

TEST(a_rebalance_can_be_tried_first)
{
	struct rig *rig = rig_create("fattree2 8", 0);

	rig_add_manager(rig, NULL)->options.engine = "updown";
	rig_start(rig->first);
	rig_wait_up(rig->first);
	rig_kill(rig->first);
	/* Sound, but lopsided: one leaf sends everything by its last uplink. */
	for (unsigned host = 0; host < 28; host++) {
		char name[8];

		snprintf(name, sizeof(name), "h%u", host);
		rig_fault(
			rig, "route leaf7 %u %u", rig_lid(rig, name),
			sma_route(sim_node(rig->sim, rig_node(rig, "leaf7")), rig_lid(rig, "h0")));
	}
	rig->first->options.engine = NULL;
	rig_start(rig->first);
	rig_settle(rig);

	sim_clear_counters(rig->sim);
	json_t *trial = rig_command(rig->first, "rebalance", "{'dry_run': true}");
	ck_assert_int_eq(rig_counters(rig)->sets, 0);
	ck_assert_int_gt(json_get_integer(trial, "entries_moved"), 0);
	ck_assert_double_gt(json_get_number(json_object_get(trial, "after"), "shift_throughput"),
			    json_get_number(json_object_get(trial, "before"), "shift_throughput"));

	sim_on_set(rig->sim, require_no_loss, rig);
	rig_command(rig->first, "rebalance", NULL);
	REQUIRE_SOUND(rig);
	trial = rig_command(rig->first, "rebalance", "{'dry_run': true}");
	ck_assert_int_eq(json_get_integer(trial, "entries_moved"), 0);
	rig_destroy(rig);
}

TEST(a_frozen_fabric_is_only_repaired)
{
	struct rig *rig = rig_create("fattree2 6", 0);

	rig_write_config(rig_add_manager(rig, NULL), "version: 1\n");
	rig_start(rig->first);
	rig_wait_up(rig->first);

	unsigned routes = routes_over(rig, "spine1:3");
	rig_command(rig->first, "freeze", "{'reason': 'benchmark'}");
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	REQUIRE_CONTAINS(refusal(rig, "drain", "{'place': 'spine0'}"), "by tester: benchmark");
	REQUIRE_CONTAINS(refusal(rig, "rebalance", NULL), "ibfm unfreeze");
	REQUIRE_CONTAINS(refusal(rig, "reload", NULL), "frozen");
	rig_command(rig->first, "rebalance", "{'dry_run': true}");

	rig_fault(rig, "unlink spine1 3");
	rig_fault(rig, "restart h4");
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	sim_clear_counters(rig->sim);
	rig_fault(rig, "relink spine1 3");
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);

	rig_command(rig->first, "unfreeze", NULL);
	rig_settle(rig);
	ck_assert_int_eq(routes_over(rig, "spine1:3"), routes);
	rig_destroy(rig);
}

TEST_SEEDS(balance_returns_after_a_freeze_that_outlasted_a_restart, 2)
{
	struct rig *rig = rig_up("fattree2 6");
	unsigned routes = routes_over(rig, "spine1:3");

	rig_command(rig->first, "freeze", NULL);
	for (unsigned step = 0; seed && step < 2; step++) {
		rig_fault(rig, "power spine1 %s", step ? "on" : "off");
		rig_settle(rig);
	}
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert_int_eq(routes_over(rig, "spine1:3"), seed ? 0 : routes);
	rig_command(rig->first, "unfreeze", NULL);
	rig_settle(rig);
	ck_assert_int_eq(routes_over(rig, "spine1:3"), routes);
	ck_assert_int_eq(test_log_count("from scratch"), seed);
	rig_destroy(rig);
}

TEST(a_node_at_work_replaces_another_only_by_force)
{
	struct rig *rig = rig_up("fattree2 4");
	uint16_t lost = rig_lid(rig, "h5"), own = rig_lid(rig, "h6");

	rig_fault(rig, "power h5 off");
	rig_settle(rig);
	REQUIRE_CONTAINS(refusal(rig, "replace", "{'old': 'h5', 'new': 'h6'}"), "--force");
	REQUIRE_CONTAINS(refusal(rig, "replace", "{'old': 'h5', 'new': 'h99'}"), "no node");
	ck_assert_int_eq(rig_lid(rig, "h6"), own);
	rig_command(rig->first, "replace", "{'old': 'h5', 'new': 'h6', 'force': true}");
	ck_assert_int_eq(rig_lid(rig, "h6"), lost);
	rig_destroy(rig);
}

static void swap_in_spare(struct rig *rig, const char *name, uint64_t guid, const char *description)
{
	rig_fault(rig, "power %s off", name);
	rig_settle(rig);
	sma_set_description(sim_node(rig->sim, rig_node(rig, name)), description);
	sim_change_guid(rig->sim, rig_node(rig, name), guid);
	rig_settle(rig);
}

TEST(a_new_switch_gets_the_name_lid_and_drains)
{
	struct rig *rig = rig_up("fattree2 6");
	uint16_t lid = rig_lid(rig, "spine1");

	rig_command(rig->first, "drain", "{'place': 'spine1:3'}");
	REQUIRE_CONTAINS(refusal(rig, "replace", "{'old': 'spine1', 'new': 'spine2'}"),
			 "is in the fabric");
	swap_in_spare(rig, "spine1", 0x5000, "spare");
	ck_assert_int_ne(rig_lid(rig, "spine1"), lid);
	REQUIRE_CONTAINS(refusal(rig, "replace", "{'old': 'spine1', 'new': 'h3'}"), "kinds");
	REQUIRE_CONTAINS(refusal(rig, "replace", "{'old': '0x77', 'new': 'spare'}"), "never seen");

	rig_command(rig->first, "replace", "{'old': 'spine1', 'new': 'spare'}");
	swap_in_spare(rig, "spine1", 0x6000, "another");
	rig_command(rig->first, "replace", "{'old': '0x5000', 'new': 'another'}");
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);

	const struct fabric *fabric = rig->manager->published->fabric;
	ck_assert_int_eq(rig_lid(rig, "spine1"), lid);
	ck_assert_str_eq(
		node_name(fabric, fabric_node(fabric, fabric_find_node(fabric, 0x6000))).text,
		"spine1");
	ck_assert_int_eq(routes_over(rig, "spine1:3"), 0);
	ck_assert_int_gt(routes_over(rig, "spine1:2"), 0);
	rig_destroy(rig);
}

TEST_SEEDS(a_new_adapter_gets_the_memberships, 2)
{
	struct rig *rig = rig_create("fattree2 4", 0);
	uint32_t port = rig_port(rig, "h5"), partner = rig_port(rig, "h1");
	uint64_t old_guid = sim_node(rig->sim, rig_node(rig, "h5"))->guid;
	char text[256];

	snprintf(text, sizeof(text),
		 "partitions:\n  - {name: by-name, pkey: 0x10, full: [h1, h5]}\n"
		 "  - {name: by-guid, pkey: 0x11, full: [h1, 0x%" PRIx64 "]}\n",
		 sim_end_port(rig->sim, port)->guid);
	rig_write_config(rig_add_manager(rig, NULL), text);
	rig_start(rig->first);
	rig_wait_up(rig->first);

	uint16_t lid = rig_lid(rig, "h5");
	swap_in_spare(rig, "h5", 0x5000, "h5 mlx5_0");
	ck_assert(!rig_can_send(rig, port, partner, 0x8010, 0) ||
		  !rig_can_send(rig, partner, port, 0x8010, 0));
	if (seed) {
		rig_restart(rig->first);
		rig_wait_up(rig->first);
	}
	snprintf(text, sizeof(text), "{'old': '0x%" PRIx64 "', 'new': 'h5'}", old_guid);
	rig_command(rig->first, "replace", seed ? text : "{'old': 'h5', 'new': 'h5'}");
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_lid(rig, "h5"), lid);
	ck_assert(rig_can_send(rig, partner, port, 0x8010, 0));
	ck_assert(rig_can_send(rig, partner, port, 0x8011, 0));
	rig_destroy(rig);
}
