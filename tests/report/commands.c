#include "manager/health/reports.h"
#include "tests/support/rig.h"

static struct rig *rig_with_reports(void)
{
	struct rig *rig = rig_up("fattree2 8");

	manager_add_feature(rig->manager, &trace_feature);
	manager_add_feature(rig->manager, &events_feature);
	rig_run(rig, 2 * SECONDS);
	return rig;
}

static json_t *list_of(struct rig *rig, const char *command, const char *arguments,
		       const char *member)
{
	return json_object_get(rig_command(rig->first, command, arguments), member);
}

TEST(links_and_top_put_the_worst_first)
{
	struct rig *rig = rig_with_reports();

	rig_fault(rig, "raise h2 1 PortXmitDiscards 900");
	rig_fault(rig, "raise leaf3 6 SymbolErrorCounter 4");
	rig_fault(rig, "raise h9 1 PortXmitData 47000000000");
	rig_run(rig, 20 * SECONDS);
	ck_assert_uint_eq(json_array_size(list_of(rig, "links", NULL, "links")), 64);
	ck_assert_uint_eq(json_array_size(list_of(rig, "links", "{'degraded': true}", "links")), 0);

	json_t *links = list_of(rig, "links", "{'errors': true}", "links");
	ck_assert_uint_eq(json_array_size(links), 2);
	REQUIRE_CONTAINS(rig_text(rig, json_array_get(links, 0)), "leaf3");

	json_t *busiest =
		json_object_get(json_array_get(list_of(rig, "top", NULL, "links"), 0), "a");
	ck_assert_str_eq(json_get_text(busiest, "name"), "h9");
	ck_assert_double_eq_tol(json_get_number(busiest, "load"), 0.5, 0.02);
	rig_command_expecting(rig->first, COMMAND_MISUSED, "top", "{'by': 'colour'}");
	rig_destroy(rig);
}

TEST(a_node_is_read_afresh_only_when_asked)
{
	struct rig *rig = rig_with_reports();

	rig_fault(rig, "raise h2 1 VL15Dropped 4242");
	ck_assert(!strstr(rig_text(rig, list_of(rig, "node", "{'name': 'h2'}", "nodes")), "4242"));
	REQUIRE_CONTAINS(
		rig_text(rig, list_of(rig, "node", "{'name': 'h2', 'live': true}", "nodes")),
		"4242");
	rig_command_expecting(rig->first, COMMAND_MISUSED, "node", "{'name': 'h99', 'live': true}");
	ck_assert_uint_eq(
		json_array_size(list_of(rig, "nodes", "{'pattern': 'leaf[2-4]'}", "nodes")), 3);
	rig_destroy(rig);
}

TEST(a_missing_node_says_when_and_where_it_was_last_seen)
{
	struct rig *rig = rig_with_reports();

	rig_fault(rig, "unlink h9 1");
	rig_settle(rig);

	json_t *answer = rig_command_expecting(rig->first, COMMAND_REFUSED, "node",
					       "{'name': 'h9', 'live': true}");
	REQUIRE_CONTAINS(json_get_text(answer, "error"), "has been missing since 2026-01-01T");
	REQUIRE_CONTAINS(json_get_text(answer, "error"), "it was last seen on \"leaf2\"");
	ck_assert_int_eq(json_get_integer(json_object_get(answer, "missing"), "peer_port"), 2);
	answer = rig_command_expecting(rig->first, COMMAND_REFUSED, "trace",
				       "{'source': 'h0', 'destination': 'h9'}");
	ck_assert_int_eq(json_get_integer(json_object_get(answer, "missing"), "peer_port"), 2);

	rig_fault(rig, "relink h9 1");
	rig_settle(rig);
	ck_assert_uint_eq(json_array_size(list_of(rig, "node", "{'name': 'h9'}", "nodes")), 1);
	rig_destroy(rig);
}

TEST(a_host_that_lacks_one_of_its_adapters_says_so)
{
	struct rig *rig = rig_with_reports();

	rig_fault(rig, "describe h8 H9");
	rig_run(rig, 20 * SECONDS);
	ck_assert_uint_eq(json_array_size(list_of(rig, "node", "{'name': 'h9'}", "nodes")), 2);
	ck_assert_ptr_null(list_of(rig, "node", "{'name': 'h9'}", "warnings"));

	rig_fault(rig, "unlink leaf2 2");
	rig_settle(rig);
	ck_assert_uint_eq(json_array_size(list_of(rig, "node", "{'name': 'h9'}", "nodes")), 1);
	REQUIRE_CONTAINS(rig_text(rig, list_of(rig, "node", "{'name': 'h9'}", "warnings")),
			 "has been missing since");
	rig_destroy(rig);
}

TEST(a_trace_follows_what_the_switches_really_hold)
{
	static const char *const faults[][2] = { { "255", "no route" },
						 { "1", "not the destination" },
						 { "5", "loop" },
						 { "0", "for its own" } };
	struct rig *rig = rig_with_reports();
	const char *pair = "{'source': 'h1', 'destination': 'h30'}";

	ck_assert_uint_eq(json_array_size(list_of(rig, "trace", pair, "hops")), 4);
	ck_assert_uint_eq(
		json_array_size(list_of(rig, "trace",
					"{'source': 'leaf0', 'destination': 'spine2'}", "hops")),
		1);
	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
		rig_fault(rig, "route leaf7 %u %s", rig_lid(rig, "h30"), faults[i][0]);
		REQUIRE_CONTAINS(json_get_text(rig_command_expecting(rig->first, COMMAND_REFUSED,
								     "trace", pair),
					       "error"),
				 faults[i][1]);
	}
	rig_destroy(rig);
}

TEST(events_are_found_by_host_kind_and_time)
{
	struct rig *rig = rig_with_reports();

	rig_fault(rig, "unlink h9 1");
	rig_run(rig, 600 * SECONDS);
	rig_command(rig->first, "drain", "{'place': 'leaf5:6'}");
	ck_assert_uint_eq(json_array_size(list_of(rig, "events", "{'host': 'h[8-9]'}", "events")),
			  2);
	ck_assert_uint_eq(json_array_size(list_of(rig, "events", "{'host': 'h9', 'since': '5min'}",
						  "events")),
			  0);
	ck_assert_uint_eq(json_array_size(list_of(rig, "events", "{'limit': 1}", "events")), 1);

	json_t *command =
		json_array_get(list_of(rig, "events", "{'kind': 'command'}", "events"), 0);
	char *since =
		xasprintf("{'kind': 'command', 'since': '%s'}", json_get_text(command, "time"));

	REQUIRE(*json_get_text(command, "user"), "nobody ran it");
	ck_assert_uint_eq(json_array_size(list_of(rig, "events", since, "events")), 1);
	rig_command_expecting(rig->first, COMMAND_MISUSED, "events", "{'since': '01/02/2025'}");
	free(since);
	rig_destroy(rig);
}
