/* The commands for jobs, as a scheduler that repeats itself and loses messages sends them. */
#include "manager/jobs/records.h"
#include "tests/jobs/cluster.h"

static const char *ids(struct rig *rig, const char *command, const char *arguments)
{
	json_auto_t *list = json_array();

	FOR_EACH_JSON (job, json_object_get(rig_command(rig->first, command, arguments), "jobs"))
		json_array_append(list, json_object_get(job, "id"));
	return rig_text(rig, list);
}

static const char *refusal(struct rig *rig, enum command_status status, const char *command,
			   const char *arguments)
{
	return json_get_text(rig_command_expecting(rig->first, status, command, arguments),
			     "error");
}

TEST(repeating_a_command_changes_nothing)
{
	struct rig *rig = rig_up(TREE);

	REQUIRE(json_get_flag(add_job(rig, "1", SCATTERED), "started"), "it did not start");
	sim_clear_counters(rig->sim);
	REQUIRE(!json_get_flag(add_job(rig, "1", "h0,h4,h1,h8,H2,h[12,3,16,5,20]"), "started"),
		"it started twice");
	rig_command(rig->first, "jobs sync", "{'job': ['1 " SCATTERED "'], 'wait': true}");
	remove_job(rig, "2");
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	remove_job(rig, "1");
	remove_job(rig, "1");
	ck_assert_str_eq(ids(rig, "jobs history", NULL), "[\"1\"]");
	rig_destroy(rig);
}

TEST(an_unknown_host_is_named_and_the_rest_is_routed)
{
	struct rig *rig = rig_up(TREE);
	json_t *result = add_job(rig, "1", "login7," SCATTERED);

	REQUIRE_CONTAINS(rig_text(rig, json_object_get(result, "warnings")), "login7");
	REQUIRE_CONTAINS(rig_text(rig, json_object_get(show_job(rig, "1"), "unknown_hosts")),
			 "login7");
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	rig_destroy(rig);
}

TEST(sync_makes_good_a_lost_prolog_and_a_lost_epilog)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);
	add_job(rig, "2", "h[22,26]");
	rig_command(rig->first, "jobs sync",
		    "{'job': ['2 h22,h26', '3 user=root " SCATTERED_TOO "', '4'], 'wait': true}");
	ck_assert_str_eq(ids(rig, "jobs", NULL), "[\"2\", \"3\"]");
	ck_assert_uint_eq(CROWDING(rig, SCATTERED_TOO), 1);
	ck_assert_str_eq(ids(rig, "jobs history", "{'host': 'h8'}"), "[\"1\"]");
	ck_assert_str_eq(ids(rig, "jobs history", "{'user': 'root'}"), "[\"3\"]");
	rig_destroy(rig);
}

TEST(a_list_does_not_undo_what_came_after_it)
{
	struct rig *rig = rig_up(TREE);
	char arguments[96];

	add_job(rig, "1", "h[0,4]");
	add_job(rig, "2", "h[1,5]");
	rig_run(rig, 2 * SECONDS);
	snprintf(arguments, sizeof(arguments), "{'job': ['1 h[0,4]'], 'listed_at': %d}",
		 (int)(clock_wall(&rig->clock) / SECONDS));
	remove_job(rig, "1");
	add_job(rig, "3", "h[2,6]");
	rig_command(rig->first, "jobs sync", arguments);
	ck_assert_str_eq(ids(rig, "jobs", NULL), "[\"3\"]");
	rig_destroy(rig);
}

TEST(bad_input_is_named_and_changes_nothing)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", "h[0,4]");
	REQUIRE_CONTAINS(
		refusal(rig, COMMAND_MISUSED, "jobs add", "{'id': '1', 'hosts': ['h[4-']}"),
		"\"h[4-\" has a broken range");
	REQUIRE_CONTAINS(
		refusal(rig, COMMAND_MISUSED, "jobs add", "{'id': 'a b', 'hosts': ['h1']}"),
		"one word");
	REQUIRE_CONTAINS(refusal(rig, COMMAND_MISUSED, "jobs add",
				 "{'id': '2', 'hosts': ['h[0-99999999][0-99999999]']}"),
			 "at most 65536 hosts");
	REQUIRE_CONTAINS(refusal(rig, COMMAND_MISUSED, "jobs sync", "{'job': ['2 h1', '2 h2']}"),
			 "job 2 is listed twice");
	REQUIRE_CONTAINS(refusal(rig, COMMAND_REFUSED, "jobs sync",
				 "{'job': ['2 a[1-65536]', '3 b[1-65536]', '4 c[1-65536]', "
				 "'5 d[1-65536]', '6 e']}"),
			 "262144");
	REQUIRE_CONTAINS(refusal(rig, COMMAND_REFUSED, "jobs show", "{'id': '2'}"),
			 "there is no job \"2\"");
	ck_assert_str_eq(ids(rig, "jobs history", NULL), "[\"1\"]");
	ck_assert_str_eq(json_get_text(show_job(rig, "1"), "hostlist"), "h[0,4]");
	rig_destroy(rig);
}

TEST(the_oldest_past_job_makes_room)
{
	struct records *records = records_create();
	SCRATCH_ARENA(arena);

	for (unsigned i = 1; i <= PAST_JOBS + 2; i++) {
		struct job_record job = { arena_printf(&arena, "%u", i), NO_USER, "h1" };

		job_start(records, &job, i);
		job_end(records, &job, i);
	}

	job_record_list past = jobs_read(records, &past_jobs_section, &arena);
	ck_assert_uint_eq(past.count, PAST_JOBS);
	ck_assert_str_eq(past.items[0].id, "3");
	records_destroy(records);
}
