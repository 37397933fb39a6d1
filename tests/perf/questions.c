/* Which hosts must take no job, and which cables should be changed? */
#include "mad/wire/ib.h"
#include "manager/health/reports.h"
#include "report/cables.h"
#include "report/sheet.h"
#include "tests/perf/on_call.h"
#include "tests/storm/storm.h"

#define TREE "fattree2 8"

static json_t *unfit(struct rig *rig, const char *more)
{
	return order(rig->first, COMMAND_OK, "nodes", "{'unfit': true%s}", more);
}

TEST(unfit_hosts_are_listed_with_their_reasons)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "describe h8 h9.cluster");
	rig_run(rig, PASS);
	ck_assert_str_eq(json_get_text(unfit(rig, ""), "hostlist"), "");
	rig_fault(rig, "unlink leaf2 2");
	rig_fault(rig, "degrade h3 1 1xEDR");
	rig_fault(rig, "raise leaf1 1 SymbolErrorCounter 500");
	rig_fault(rig, "raise leaf1 5 SymbolErrorCounter 500");
	rig_fault(rig, "silent h30 on 0x12");
	rig_fault(rig, "power leaf5 off");
	rig_run(rig, 2 * PASS);
	restart_watched(rig->first);
	rig_run(rig, PASS);
	ck_assert_str_eq(json_get_text(unfit(rig, ""), "hostlist"), "h[3-4],h9.cluster,h[20-23]");
	ck_assert_str_eq(json_get_text(unfit(rig, ""), "unknown"), "h30");
	REQUIRE_CONTAINS(rig_text(rig, unfit(rig, ", 'pattern': 'h3'")), "runs at 1xEDR");
	REQUIRE_CONTAINS(rig_text(rig, unfit(rig, ", 'pattern': 'H4.cluster'")), "had 500 errors");
	REQUIRE_CONTAINS(rig_text(rig, unfit(rig, ", 'pattern': 'h9'")), "has been missing");
	ck_assert_str_eq(json_get_text(unfit(rig, ", 'pattern': 'h[5-6],h99'"), "hostlist"), "h99");
	ck_assert_str_eq(json_get_text(unfit(rig, ", 'pattern': 'h2*'"), "hostlist"), "h[20-23]");
	ck_assert_str_eq(
		json_get_text(unfit(rig, ", 'ignore': 'node-missing,link-errors'"), "hostlist"),
		"h3");
	rig_command_expecting(rig->first, COMMAND_MISUSED, "nodes",
			      "{'unfit': true, 'pattern': 'h[1'}");
	rig_command_expecting(start_standby(rig, "h1", 0), COMMAND_REFUSED, "nodes",
			      "{'unfit': true}");
	rig_destroy(rig);
}

TEST(a_name_that_would_be_a_command_stays_out_of_the_hostlist)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "describe h8 ALL");
	rig_fault(rig, "describe h9 a;reboot");
	rig_fault(rig, "describe h10 h[0-31]");
	rig_run(rig, PASS);
	rig_fault(rig, "power leaf2 off");
	rig_run(rig, PASS);
	ck_assert_str_eq(json_get_text(unfit(rig, ""), "hostlist"), "h11");
	ck_assert_uint_eq(json_array_size(json_object_get(unfit(rig, ""), "unfit")), 4);
	rig_destroy(rig);
}

TEST(a_refused_join_and_a_wrong_partition_make_a_host_unfit)
{
	struct rig *rig = rig_watched(TREE, "partitions:\n- {name: a, pkey: 0x10, full: 'h[1-2]'}");
	uint8_t mad[MAD_BYTES];

	storm_write_membership(&(struct storm){ rig }, mad, rig_port(rig, "h7"), 0, true);
	put_be16(mad + offsetof(ib_sa_mad_t, data) + offsetof(ib_member_rec_t, pkey), 0x8010);
	free(rig_ask(rig, rig_port(rig, "h7"), NULL, mad, sizeof(mad)));
	rig_fault(rig, "describe h5 h1");
	rig_fault(rig, "refuse-sets h6 on 0x16");
	rig_command(rig->first, "partitions add", "{'name': 'a', 'host': ['h6']}");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(rig_text(rig, unfit(rig, ", 'pattern': 'h7'")), "join-refused");
	REQUIRE_CONTAINS(rig_text(rig, unfit(rig, ", 'pattern': 'h1'")), "name-claimed");
	ck_assert_str_eq(json_get_text(unfit(rig, ""), "hostlist"), "h1,h[6-7]");
	rig_destroy(rig);
}

static json_t *cables(struct rig *rig)
{
	return json_object_get(rig_command(rig->first, "cables", NULL), "cables");
}

TEST(the_technicians_list_has_each_cable_once_and_says_what_is_safe)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "describe h3 =h3");
	rig_fault(rig, "degrade h3 1 1xEDR");
	rig_fault(rig, "unlink leaf4 7");
	rig_fault(rig, "power h30 off");
	rig_fault(rig, "degrade leaf2 6 1xEDR");
	rig_run(rig, PASS);
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_fault(rig, "raise spine1 3 SymbolErrorCounter 900");
	rig_run(rig, PASS);
	ck_assert_uint_eq(json_array_size(cables(rig)), 3);

	json_t *worst = json_array_get(cables(rig), 0);
	ck_assert_str_eq(json_get_text(json_object_get(worst, "a"), "name"), "leaf2");
	ck_assert_uint_eq(json_array_size(json_object_get(worst, "evidence")), 2);
	ck_assert(!json_get_flag(worst, "safe_to_pull"));
	order(rig->first, COMMAND_OK, "drain", "{'place': '%s', 'reason': 'a, b'}",
	      json_get_text(worst, "first") + strlen("ibfm drain "));
	ck_assert(json_get_flag(json_array_get(cables(rig), 0), "safe_to_pull"));

	SCRATCH char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	cables_write_csv(rig_command(rig->first, "cables", NULL), out);
	fclose(out);

	struct sheet sheet = sheet_parse(text, ',');
	ck_assert_uint_eq(sheet.rows.count, 4);
	VEC_FOREACH (row, &sheet.rows)
		ck_assert_uint_eq(row->count, 15);
	ck_assert_str_eq(sheet_cell(&sheet, &sheet.rows.items[2], 13), "yes");
	ck_assert_str_eq(sheet_cell(&sheet, &sheet.rows.items[3], 1), "'=h3");
	ck_assert_str_eq(sheet_cell(&sheet, &sheet.rows.items[3], 13), "no");
	sheet_free(&sheet);
	rig_destroy(rig);
}

static void raise_errors(void *rig)
{
	rig_fault(rig, "raise spine1 3 SymbolErrorCounter 2");
}

TEST(the_technicians_list_has_the_locations_of_the_plan)
{
	const char *plan = test_file("plan.csv", "From,Port,From location,To,Port,To location\n"
						 "LEAF4,1,rack 4,h16,1,rack 9\n");
	SCRATCH char *yaml = xasprintf("health: {cabling-plan: '%s'}", plan);
	struct rig *rig = rig_watched(TREE, yaml);

	rig_fault(rig, "degrade h16 1 1xEDR");
	rig_run(rig, PASS);
	ck_assert_str_eq(
		json_get_text(json_object_get(json_array_get(cables(rig), 0), "a"), "location"),
		"rack 9");
	ck_assert_str_eq(
		json_get_text(json_object_get(json_array_get(cables(rig), 0), "b"), "location"),
		"rack 4");
	test_file("plan.csv", "nonsense");
	ck_assert_uint_eq(json_array_size(cables(rig)), 1);
	ck_assert(json_object_get(rig_command(rig->first, "cables", NULL), "warnings"));
	rig_destroy(rig);
}

TEST(a_new_cable_is_tested_and_rid_of_the_old_ones_errors)
{
	static const char place[] = "{'place': 'leaf2:6', 'seconds': 10}";
	struct rig *rig = rig_watched(TREE, NULL);
	struct timer timer;

	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, PASS);
	ck_assert(
		!json_get_flag(rig_command(rig->first, "cables test", place), "errors_forgotten"));
	REQUIRE_VERDICT(rig->first, "failing");
	rig_fault(rig, "unlink leaf2 6");
	rig_run(rig, PASS);
	rig_command_expecting(rig->first, COMMAND_REFUSED, "cables test", place);
	rig_fault(rig, "relink leaf2 6");
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 65000");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(rig_text(rig, rig_command_expecting(rig->first, COMMAND_REFUSED,
							     "cables test", place)),
			 "stuck");

	timer_init(&timer, &rig->clock, raise_errors, rig);
	timer_start(&timer, 5 * SECONDS);
	REQUIRE_CONTAINS(
		rig_text(rig, rig_command_expecting(rig->first, COMMAND_REFUSED, "cables test",
						    "{'place': 'leaf2:6', 'clear': true}")),
		"port 3 rose by 2");
	REQUIRE_VERDICT(rig->first, "failing");
	ck_assert(json_get_flag(rig_command(rig->first, "cables test", place), "clean"));
	rig_run(rig, SECONDS);
	REQUIRE_VERDICT(rig->first, "healthy");
	restart_watched(rig->first);
	REQUIRE_VERDICT(rig->first, "healthy");
	rig_destroy(rig);
}

static json_t *found(struct rig *rig, const char *text)
{
	return json_object_get(order(rig->first, COMMAND_OK, "find", "{'text': '%s'}", text),
			       "nodes");
}

TEST(find_puts_exact_matches_first_and_knows_what_is_missing)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "describe h0 a-h3");
	rig_fault(rig, "power leaf7 off");
	rig_run(rig, 2 * PASS);

	json_t *nodes = found(rig, "H3");
	ck_assert_uint_eq(json_array_size(nodes), 4);
	ck_assert_str_eq(json_get_text(json_array_get(nodes, 0), "name"), "h3");
	FOR_EACH_JSON (node, nodes) {
		ck_assert_int_eq(json_get_flag(node, "exact"), at_node == 0);
		ck_assert_int_eq(json_get_flag(node, "missing"), at_node >= 2);
	}
	ck_assert_int_eq(json_get_integer(json_array_get(found(rig, "leaf2:6"), 0), "port"), 6);
	ck_assert_uint_eq(json_array_size(found(rig, "leaf2:9")), 0);
	rig_destroy(rig);
}

TEST(the_pages_map_keeps_what_is_missing_and_has_no_rate_from_a_stuck_counter)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "power spine3 off");
	rig_fault(rig, "raise h1 1 PortXmitWait 4294967295");
	rig_run(rig, 3 * PASS);

	json_t *map = rig_command(rig->first, "map", NULL);
	unsigned missing = 0, without_wait = 0;

	ck_assert_uint_eq(json_array_size(json_object_get(map, "nodes")), 44);
	FOR_EACH_JSON (cable, json_object_get(map, "cables")) {
		missing += !strcmp(json_string_value(json_array_get(cable, 5)), "missing");
		without_wait += json_is_null(json_array_get(cable, 10));
	}
	ck_assert_uint_eq(missing, 8);
	ck_assert_uint_eq(without_wait, 8 + 1);
	rig_destroy(rig);
}

TEST(a_stuck_counter_leaves_waiting_unknown_in_every_report)
{
	struct rig *rig = rig_watched(TREE, NULL);

	manager_add_feature(rig->manager, &trace_feature);
	rig_fault(rig, "raise h1 1 PortXmitWait 4294967295");
	rig_run(rig, 1200 * SECONDS);

	json_t *hops = json_object_get(
		rig_command(rig->first, "trace", "{'source': 'h1', 'destination': 'h9'}"), "hops");
	json_t *stuck = json_object_get(json_array_get(hops, 0), "from");
	ck_assert(json_object_get(stuck, "load") && !json_object_get(stuck, "wait"));
	ck_assert(json_object_get(json_object_get(json_array_get(hops, 1), "from"), "wait"));

	json_t *samples =
		json_object_get(rig_command(rig->first, "history", "{'place': 'h1'}"), "samples");
	json_t *last = json_array_get(samples, json_array_size(samples) - 1);
	ck_assert(json_is_number(json_object_get(last, "load")));
	ck_assert(json_is_null(json_object_get(last, "wait")));
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "node", "{'name': 'h1'}")),
			 "wait_ticks_per_second\": null");
	rig_destroy(rig);
}
