/* The status says "healthy" only when it knows. */
#include "tests/perf/on_call.h"

#include "mad/wire/port_info.h"

#define TREE "fattree2 8"

static const char *text_of(struct rig_manager *manager, const char *kind)
{
	return json_get_text(problem_of(manager, kind), "text");
}

TEST_SEEDS(a_dead_leaf_is_one_line_after_a_restart_and_a_failover, 3)
{
	struct rig *rig = rig_watched(TREE, NULL);
	struct rig_manager *judge = seed == 1 ? start_standby(rig, "h4", 0) : rig->first;

	REQUIRE_VERDICT(rig->first, "healthy");
	if (seed == 2)
		rig_kill(rig->first);
	rig_fault(rig, "power leaf2 off");
	rig_run(rig, PASS);

	const char *first =
		seed == 2 ? NULL : json_get_text(problem_of(judge, "node-missing"), "first");
	rig_kill(rig->first);
	if (seed != 1)
		rig_start(judge);
	for (int i = 0; i < 300; i++) {
		rig_run(rig, 100 * MILLISECONDS);
		REQUIRE(strcmp(verdict_of(judge), "healthy") != 0 &&
				(!first || problem_of(judge, "node-missing")),
			"it was forgotten for a moment");
	}
	ck_assert(has_role(judge, ROLE_MASTER));
	REQUIRE_VERDICT(judge, "failing");
	ck_assert_uint_eq(json_array_size(problems_of(judge)), 1);
	REQUIRE_CONTAINS(text_of(judge, "node-missing"), "\"leaf2\"");
	REQUIRE_CONTAINS(text_of(judge, "node-missing"), "4 adapters, of h[8-11]");
	if (first)
		ck_assert_str_eq(json_get_text(problem_of(judge, "node-missing"), "first"), first);
	rig_run(rig, seed ? 0 : 2 * HOUR);
	REQUIRE_VERDICT(judge, "failing");
	rig_fault(rig, "power leaf2 on");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(judge, "healthy");
	REQUIRE_CONTAINS(
		rig_text(rig, json_object_get(rig_command(judge, "problems", "{'closed': true}"),
					      "closed")),
		"leaf2");
	rig_destroy(rig);
}

TEST(a_switch_that_keeps_losing_power_is_one_line_and_no_bad_cables)
{
	struct rig *rig = rig_watched(TREE, NULL);

	for (int i = 0; i < 6; i++) {
		rig_fault(rig, "power leaf2 off");
		rig_run(rig, 10 * SECONDS);
		ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 1);
		rig_fault(rig, "power leaf2 on");
		rig_run(rig, 10 * SECONDS);
		if (i == 1) {
			ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 1);
			REQUIRE_CONTAINS(text_of(rig->first, "switch-flapping"), "\"leaf2\"");
		}
	}
	REQUIRE_CONTAINS(text_of(rig->first, "link-unstable"), "lost all its links 6 times");
	ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 2);
	ck_assert_uint_eq(
		json_array_size(json_object_get(rig_command(rig->first, "cables", NULL), "cables")),
		0);
	rig_destroy(rig);
}

TEST(a_port_that_is_disabled_behind_the_managers_back_is_named_within_a_minute)
{
	struct rig *rig = rig_watched(TREE, "sweep: {audit-period: 0s}");
	struct rig_smp smp = { .lid = rig_lid(rig, "leaf2"),
			       .attribute = UMAD_SM_ATTR_PORT_INFO,
			       .modifier = 2 };
	uint8_t info[SMP_DATA_BYTES] = { 0 };

	rig_fault(rig, "drop-traps leaf2 on");
	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h1"), smp, info), 0);
	port_info_clear_commands(info);
	port_info_set(info, FIELD_PHYSICAL_STATE, PHYSICAL_DISABLED);
	smp.method = UMAD_METHOD_SET;
	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h1"), smp, info), 0);
	sim_node(rig->sim, rig_node(rig, "leaf2"))->forwarding.port_state_change = false;
	rig_run(rig, 60 * SECONDS);
	REQUIRE_CONTAINS(text_of(rig->first, "node-missing"), "\"h9 mlx5_0\"");
	REQUIRE_CONTAINS(text_of(rig->first, "node-missing"), "port 2, which is disabled");
	rig_destroy(rig);
}

TEST(a_standby_has_its_masters_verdict_and_keeps_it_after_a_handover)
{
	struct rig *rig = rig_watched(TREE, NULL);
	struct rig_manager *standby = start_standby(rig, "h4", 0);

	REQUIRE_VERDICT(standby, "healthy");
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(standby, "failing");

	const char *before = rig_text(rig, problem_of(rig->first, "link-errors"));
	ck_assert_str_eq(text_of(standby, "link-errors"), text_of(rig->first, "link-errors"));
	rig_command(rig->first, "handover", NULL);
	rig_run(rig, 2 * PASS);
	ck_assert(has_role(standby, ROLE_MASTER));
	REQUIRE_VERDICT(standby, "failing");
	REQUIRE_VERDICT(rig->first, "failing");
	ck_assert_str_eq(rig_text(rig, problem_of(standby, "link-errors")), before);
	rig_run(rig, HOUR);
	REQUIRE_VERDICT(rig->first, "healthy");
	rig_destroy(rig);
}

TEST_SEEDS(errors_from_while_no_manager_ran_are_new_unless_that_was_long, 2)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "raise leaf1 5 SymbolErrorCounter 7");
	rig_run(rig, PASS);
	rig_kill(rig->first);
	sim_port(rig->sim, rig_port(rig, "leaf1:5"))->counters[SMA_SYMBOL_ERRORS] = 0;
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, seed ? 2 * HOUR : PASS);
	restart_watched(rig->first);
	REQUIRE_VERDICT(rig->first, seed ? "degraded" : "failing");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "node", "{'name': 'leaf1'}")),
			 "\"symbol_errors\": 7");
	rig_destroy(rig);
}

TEST(what_is_not_read_is_unknown)
{
	struct rig *rig = rig_create("fattree2 4", 1);

	rig_start(rig_add_manager(rig, NULL));
	REQUIRE_VERDICT(rig->first, "unknown");
	rig_wait_up(rig->first);
	REQUIRE_VERDICT(rig->first, "unknown");
	rig_run(rig, 2 * SECONDS);
	REQUIRE_VERDICT(rig->first, "healthy");
	for (int host = 1; host <= 5; host++)
		rig_fault(rig, "silent h%d on 0x12", host);
	rig_run(rig, 2 * PASS);
	REQUIRE_VERDICT(rig->first, "unknown");
	REQUIRE_CONTAINS(json_get_text(rig_command(rig->first, "status", NULL), "verdict_reason"),
			 "h[1-5]");
	rig_fault(rig, "raise leaf0 3 SymbolErrorCounter 5000");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(rig->first, "failing");
	rig_destroy(rig);

	rig = rig_watched("fattree2 4", "health: {enabled: false}");
	REQUIRE_VERDICT(rig->first, "unknown");
	REQUIRE_VERDICT(start_standby(rig, "h4", 0), "unknown");
	rig_destroy(rig);
}

TEST(each_counter_has_a_limit_that_suits_the_link)
{
	static const struct {
		const char *rate, *counter;
		unsigned amount;
		const char *verdict, *text;
	} cases[] = {
		{ "4xHDR", "PortXmitDiscards", 60000, "degraded", "discarded 60000 packets" },
		{ "4xHDR", "PortXmitDiscards", 1999, "healthy" },
		{ "4xQDR", "PortXmitDiscards", 1999, "degraded", "discarded 1999 packets" },
		{ "4xNDR", "LinkErrorRecoveryCounter", 90, "failing",
		  "90 errors in the last hour (LinkErrorRec" },
		{ "4xQDR", "LinkErrorRecoveryCounter", 9, "healthy" },
		{ "4xFDR", "SymbolErrorCounter", 200, "healthy" },
		{ "4xHDR", "SymbolErrorCounter", 72, "degraded", "had 72 errors" },
		{ "4xHDR", "PortRcvSwitchRelayErrors", 60000, "healthy" },
		{ "4xNDR", "PortFECUncorrectableBlockCtr", 9000, "degraded",
		  "(PortFECUncorrectableBlockCtr)" },
		{ "4xFDR", "PortFECUncorrectableBlockCtr", 9000, "degraded",
		  "(PortFECUncorrectableBlockCtr)" },
		{ "4xNDR", "PortFECCorrectedSymbolCtr", 2000000, "healthy" },
		{ "4xNDR", "PortFECCorrectedSymbolCtr", 2000000000, "degraded",
		  "of its bits corrected" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		SCRATCH char *topology = xasprintf(
			"Switch 2 \"sw\"\n[1] \"a\"[1] %s\n[2] \"b\"[1] %s\n\n"
			"Hca 1 \"a\"\n[1] \"sw\"[1] %s\n\nHca 1 \"b\"\n[1] \"sw\"[2] %s\n",
			cases[i].rate, cases[i].rate, cases[i].rate, cases[i].rate);
		struct rig *rig = rig_watched(topology, NULL);

		rig_run(rig, 5 * PASS);
		rig_fault(rig, "raise sw 2 %s %u", cases[i].counter, cases[i].amount);
		rig_run(rig, 60 * SECONDS + 500 * MILLISECONDS);
		REQUIRE_VERDICT(rig->first, cases[i].verdict);
		if (cases[i].text)
			REQUIRE_CONTAINS(rig_text(rig, problems_of(rig->first)), cases[i].text);
		rig_destroy(rig);
	}
}

TEST(limits_can_be_set_and_what_a_restart_of_a_host_costs_is_no_fault)
{
	struct rig *rig = rig_watched(TREE, "health: {limits: {transmit-discards: 5}}");

	rig_fault(rig, "restart h9");
	rig_fault(rig, "raise leaf2 2 PortXmitDiscards 4000");
	rig_fault(rig, "raise leaf2 2 LinkErrorRecoveryCounter 3");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(rig->first, "healthy");
	rig_fault(rig, "raise leaf2 2 PortXmitDiscards 5");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(text_of(rig->first, "link-discards"), "port 2 discarded 5 packets");
	rig_destroy(rig);
}

TEST(a_flood_of_traps_names_its_port_for_ten_minutes)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "trap-flood leaf1 3 129 8000 1");
	rig_run(rig, PASS);
	ck_assert_int_eq(json_get_integer(problem_of(rig->first, "trap-flood"), "port"), 3);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "events", "{'kind': 'trap-flood'}")),
			 "port 3 floods");
	rig_run(rig, 600 * SECONDS);
	REQUIRE_VERDICT(rig->first, "healthy");
	rig_destroy(rig);
}

TEST_SEEDS(a_host_keeps_its_last_real_name_while_it_boots, 2)
{
	static const char factory[] = "MT4123 ConnectX6 Mellanox Technologies";
	struct rig *rig = rig_watched(TREE, NULL);

	sma_set_description(sim_node(rig->sim, rig_node(rig, "h9")), factory);
	rig_fault(rig, "restart h9");
	rig_run(rig, PASS);
	if (seed)
		restart_watched(rig->first);
	rig_fault(rig, "restart h9");
	rig_run(rig, PASS);
	rig_command(rig->first, "node", "{'name': 'h9'}");
	REQUIRE_CONTAINS(
		rig_text(rig, rig_command(rig->first, "events", "{'host': 'h9', 'limit': 1}")),
		"link up");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "topology", "{'format': 'slurm'}")),
			 "h[8-11]");
	ck_assert(!strstr(rig_text(rig, rig_command(rig->first, "nodes", NULL)), "MT4123"));

	rig_fault(rig, "describe h9 other");
	rig_run(rig, PASS);
	rig_command(rig->first, "node", "{'name': 'other'}");

	/* A spare has no name to recall, and is given none. */
	sma_set_description(sim_node(rig->sim, rig_node(rig, "h9")), factory);
	rig_fault(rig, "guid h9 0x7700");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "nodes", NULL)),
			 "\"name\": \"0x0000000000007700\"");
	ck_assert(!strstr(rig_text(rig, rig_command(rig->first, "topology", "{'format': 'json'}")),
			  "\"MT4123\""));

	sma_set_description(sim_node(rig->sim, rig_node(rig, "h3")),
			    "Mellanox Technologies Aggregation Node");
	rig_fault(rig, "guid h3 0x7800");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "nodes", NULL)),
			 "\"name\": \"0x0000000000007800\"");
	REQUIRE(!problem_of(rig->first, "node-missing"), "the spare has taken its place");
	rig_destroy(rig);
}

TEST(an_acknowledgement_lasts_until_it_expires_or_the_problem_grows)
{
	struct rig *rig = rig_watched(TREE, NULL);
	struct rig_manager *master = rig->first, *standby = start_standby(rig, "h4", 0);

	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 100");
	rig_run(rig, PASS);

	const char *id = json_get_text(problem_of(master, "link-errors"), "id");
	order(master, COMMAND_MISUSED, "ack", "{'ids': ['%s']}", id);
	order(master, COMMAND_MISUSED, "ack", "{'ids': ['%s'], 'reason': 'x', 'for': 'ever'}", id);
	order(master, COMMAND_REFUSED, "ack", "{'ids': ['%s', '00000000'], 'reason': 'x'}", id);
	order(standby, COMMAND_REFUSED, "ack", "{'ids': ['%s'], 'reason': 'x'}", id);
	REQUIRE_VERDICT(master, "degraded");
	order(master, COMMAND_OK, "ack", "{'ids': ['%s'], 'reason': 'ticket 7', 'for': '10min'}",
	      id);
	REQUIRE_VERDICT(standby, "healthy");
	REQUIRE_CONTAINS(status_text(master), "ticket 7");

	/* It is the same problem when the other end is to blame. */
	rig_fault(rig, "raise spine1 3 SymbolErrorCounter 200");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(master, "healthy");
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(master, "failing");
	order(master, COMMAND_OK, "ack", "{'ids': ['%s'], 'reason': 'still', 'for': '10min'}", id);
	order(master, COMMAND_OK, "unack", "{'ids': ['%s']}", id);
	REQUIRE_VERDICT(standby, "failing");
	order(master, COMMAND_OK, "ack", "{'ids': ['%s'], 'reason': 'still', 'for': '10min'}", id);
	rig_kill(master);
	rig_run(rig, 590 * SECONDS);
	REQUIRE_VERDICT(standby, "healthy");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(standby, "failing");
	rig_destroy(rig);
}

TEST(the_status_shows_ten_of_a_kind_and_counts_all)
{
	struct rig *rig = rig_watched(TREE, NULL);

	for (int host = 8; host < 32; host++)
		rig_fault(rig, "power h%d off", host);
	rig_run(rig, PASS);

	json_t *status = rig_command(rig->first, "status", NULL);
	ck_assert_uint_eq(json_array_size(json_object_get(status, "problems")), 11);
	ck_assert_str_eq(json_get_text(status, "verdict_reason"), "24 warnings");
	REQUIRE_CONTAINS(rig_text(rig, status), "and 14 more");
	ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 24);
	rig_destroy(rig);
}

TEST(what_is_retired_is_missed_no_more_until_it_has_been_back)
{
	struct rig *rig = rig_watched(TREE, NULL);
	struct rig_manager *master = rig->first;

	rig_command_expecting(master, COMMAND_REFUSED, "retire", "{'places': ['leaf2']}");
	rig_command_expecting(master, COMMAND_MISUSED, "retire", NULL);
	rig_fault(rig, "power leaf2 off");
	rig_fault(rig, "unlink leaf1 5");
	rig_fault(rig, "power h20 off");
	rig_fault(rig, "power h21 off");
	rig_run(rig, PASS);

	json_t *missing = rig_command(master, "missing", NULL);
	ck_assert_uint_eq(json_array_size(json_object_get(missing, "nodes")), 7);
	ck_assert_uint_eq(json_array_size(json_object_get(missing, "cables")), 11);
	rig_command_expecting(master, COMMAND_REFUSED, "retire", "{'places': ['h[20-22]']}");
	ck_assert_uint_eq(json_array_size(problems_of(master)), 4);
	rig_command(master, "retire", "{'places': ['leaf2', 'h[20-21]']}");
	ck_assert_uint_eq(json_array_size(problems_of(master)), 1);
	rig_command(master, "retire", "{'places': ['spine0:2']}");
	REQUIRE_VERDICT(master, "healthy");
	restart_watched(master);
	REQUIRE_VERDICT(master, "healthy");

	rig_fault(rig, "power leaf2 on");
	rig_run(rig, PASS);
	rig_fault(rig, "power leaf2 off");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(master, "failing");
	rig_command(master, "retire", "{'missing': true}");
	REQUIRE_VERDICT(master, "healthy");
	rig_destroy(rig);
}

TEST(a_host_that_is_moved_to_a_dead_ones_port_is_no_spare)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "describe h7 h6");
	rig_run(rig, PASS);
	rig_fault(rig, "unlink h7 1");
	rig_run(rig, PASS);
	rig_fault(rig, "connect h20 1 leaf1 4");
	for (unsigned restarts = 0; restarts < 3; restarts++) {
		rig_run(rig, PASS);
		ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 1);
		REQUIRE_CONTAINS(text_of(rig->first, "node-missing"), "\"h6\" (");
		ck_assert_str_eq(json_get_text(rig_command(rig->first, "nodes", "{'unfit': true}"),
					       "hostlist"),
				 "h6");
		REQUIRE(!strstr(rig_text(rig, rig_command(rig->first, "cables", NULL)), "leaf1"),
			"h20's cable is to be pulled");
		restart_watched(rig->first);
	}

	/* Both are missed at one port, and each returns by itself. */
	rig_fault(rig, "unlink h20 1");
	rig_run(rig, PASS);
	restart_watched(rig->first);
	ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 2);
	rig_fault(rig, "connect h20 1 leaf1 4");
	rig_run(rig, PASS);
	ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 1);
	rig_fault(rig, "connect h7 1 leaf5 1");
	rig_run(rig, PASS);
	REQUIRE_VERDICT(rig->first, "healthy");
	rig_destroy(rig);
}

TEST(a_spare_switch_takes_over_what_the_dead_one_lacked)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "power leaf2 off");
	rig_fault(rig, "power h9 off");
	rig_run(rig, PASS);
	rig_fault(rig, "guid leaf2 0x7700");
	rig_fault(rig, "power leaf2 on");
	rig_run(rig, PASS);
	ck_assert_uint_eq(json_array_size(problems_of(rig->first)), 1);
	REQUIRE_CONTAINS(text_of(rig->first, "node-missing"),
			 "it was on \"leaf2\" (0x0000000000007700) port 2");
	rig_destroy(rig);
}
