#include "conf/conf.h"
#include "tests/policy/cluster.h"

#include <stdio.h>
#include <unistd.h>

#define H3_MOVES_TO_B                                                    \
	"groups: {red: [\"h[1-2]\"], blue: [\"h[3-6]\"]}\n"              \
	"partitions:\n"                                                  \
	"- {name: a, pkey: 0x10, ipoib: true, full: red, limited: h7}\n" \
	"- {name: b, pkey: 0x20, ipoib: true, full: blue, limited: h7}\n"

static json_int_t count(const json_t *result, const char *kind)
{
	return json_get_integer(json_object_get(result, "counts"), kind);
}

static uint64_t links_downed(struct rig *rig)
{
	uint64_t downed = 0;

	for (uint32_t port = 0; port < rig->fabric->ports.count; port++)
		if (fabric_port(rig->fabric, port)->peer != NO_INDEX &&
		    sim_port(rig->sim, port)->counters)
			downed += sim_port(rig->sim, port)->counters[SMA_LINK_DOWNED];
	return downed;
}

TEST(a_bad_reload_sends_no_set)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	sim_clear_counters(rig->sim);
	REQUIRE_CONTAINS(cluster_refuse_reload(rig, "partitons: []"),
			 "did you mean \"partitions\"");
	REQUIRE_CONTAINS(cluster_refuse_reload(rig, ""), "the file is empty");
	REQUIRE_CONTAINS(cluster_refuse_reload(rig, "# all gone\n"), "the file is empty");
	REQUIRE_CONTAINS(
		cluster_refuse_reload(rig, H3_MOVES_TO_B "routing: {lmc: 1, lids: {h1: 7}}"),
		":5:26: LID 7 does not suit an LMC of 1");
	unlink(rig->first->options.config_path);
	rig_command_expecting(rig->first, COMMAND_REFUSED, "reload", NULL);
	REQUIRE_CONTAINS(cluster_status(rig), "No such file");
	REQUIRE_CONTAINS(rig_text(rig, cluster_reload(rig, "version: 1", NULL)),
			 "those in force stay");
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);

	cluster_reload(rig, "partitions: []", NULL);
	ck_assert(can_send(rig, "h1", "h4", 0xffff));
	REQUIRE_PKEYS(rig, "h1", "ffff");
	rig_destroy(rig);
}

TEST(a_good_reload_touches_only_the_ports_concerned)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	uint64_t downed = links_downed(rig);

	sim_clear_counters(rig->sim);

	json_t *preview = cluster_reload(rig, H3_MOVES_TO_B, "{'dry_run': true}");
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	ck_assert_int_eq(count(preview, "memberships"), 2);
	ck_assert_int_eq(
		json_get_integer(preview, "routes_moved") + count(preview, "link_restarts"), 0);

	const json_t *loss = json_array_get(json_object_get(preview, "memberships"), 1);
	ck_assert_str_eq(json_get_text(loss, "name"), "h3");
	ck_assert_str_eq(json_get_text(loss, "partition"), "a");
	ck_assert_str_eq(json_get_text(loss, "after"), "none");

	ck_assert(json_get_flag(rig_command(rig->first, "reload", NULL), "applied"));
	ck_assert(can_send(rig, "h3", "h4", 0x8020) && !can_send(rig, "h3", "h1", 0x8010));
	rig_settle(rig);
	ck_assert_uint_eq(sets_to(rig, "h3"), 1);
	ck_assert_uint_eq(sets_to(rig, "leaf1"), 1);
	ck_assert_uint_eq(rig_counters(rig)->sets, 2);
	ck_assert_uint_eq(links_downed(rig), downed);
	rig_destroy(rig);
}

TEST(a_dry_run_shows_routes_lids_and_links)
{
	struct rig *rig = cluster_up("version: 1");
	json_t *preview =
		cluster_reload(rig, "routing: {avoid: spine0, lids: {h1: 100}, order: [nobody]}",
			       "{'dry_run': true}");

	ck_assert_int_gt(json_get_integer(preview, "routes_moved"), 0);
	ck_assert_int_eq(count(preview, "lid_changes"), 1);
	REQUIRE_CONTAINS(rig_text(rig, preview), "matches nothing");
	ck_assert_int_eq(count(cluster_reload(rig, "subnet: {max-vls: 1}", "{'dry_run': true}"),
			       "link_restarts"),
			 16);
	rig_command(rig->first, "reload", NULL);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(fabric_port(rig->manager->published->fabric,
				      rig->manager->published->fabric->manager_port)
				  ->vls,
			  VLS_1);
	rig_destroy(rig);
}

static const char *traffic_changes(struct rig *rig, const char *yaml)
{
	json_t *preview = cluster_reload(rig, yaml, "{'dry_run': true}"), *change;
	static struct error text;
	size_t index;

	text.text[0] = '\0';
	json_array_foreach (json_object_get(preview, "traffic_changes"), index, change) {
		char *before = json_dumps(json_object_get(change, "before"), JSON_ENCODE_ANY);
		char *after = json_dumps(json_object_get(change, "after"), JSON_ENCODE_ANY);

		error_set(&text, "%s%s %s %s; ", text.text, json_get_text(change, "setting"),
			  before, after);
		free(before);
		free(after);
	}
	return text.text;
}

TEST(a_dry_run_shows_qos_and_congestion_settings)
{
	const char *in_force = "qos: {classes: [{name: io, share: 30%, match: [srp]}]}";
	struct rig *rig = cluster_up(in_force);

	ck_assert_str_eq(traffic_changes(rig, in_force), "");
	ck_assert_str_eq(
		traffic_changes(rig, "qos: {classes: [{name: io, share: 40%, match: [iser]}]}"),
		"qos.classes[io].share \"30%\" \"40%\"; "
		"qos.classes[io].match [\"srp\"] [\"iser\"]; ");
	REQUIRE_CONTAINS(
		traffic_changes(rig, "qos: {classes: [{name: io, match: [{tcp-port: 1}]}]}"),
		"qos.classes[io].match[0] \"srp\" {\"tcp-port\": 1}; "
		"qos.classes[io].share \"30%\" null; ");
	REQUIRE_CONTAINS(traffic_changes(rig, "qos: {classes: [{name: mpi, sl: 3}]}"),
			 "qos.classes[0] {\"name\": \"io\"");
	REQUIRE_CONTAINS(
		traffic_changes(rig, "congestion: {enabled: true, switches: {threshold: 9}}"),
		"null; congestion.enabled null true; congestion.switches.threshold null 9; ");
	rig_destroy(rig);
}

TEST(a_dry_run_shows_what_a_changed_group_does_to_qos)
{
#define CLASS_FOR_IO "\nqos: {classes: [{name: io, match: [{destination: [io]}]}]}"
	struct rig *rig = cluster_up("groups: {io: [h1], idle: [h3]}" CLASS_FOR_IO);

	ck_assert_str_eq(traffic_changes(rig, "groups: {io: [h1], idle: [h4]}" CLASS_FOR_IO), "");
	ck_assert_str_eq(traffic_changes(rig, "groups: {io: [h1, h2]}" CLASS_FOR_IO),
			 "qos.classes[io].match[0].destination [\"h1\"] [\"h1\", \"h2\"]; ");
	rig_destroy(rig);
}

TEST_SEEDS(an_unconfirmed_reload_is_rolled_back, 4)
{
	bool killed = seed & 1, was_silent = seed & 2;
	struct rig *rig = cluster_up(was_silent ? "version: 1" : TWO_TENANTS);

	cluster_reload(rig, H3_MOVES_TO_B "subnet: {prefix: 0xfec0000000000000}",
		       "{'confirm': 60}");
	ck_assert(can_send(rig, "h3", "h4", 0x8020));
	REQUIRE_CONTAINS(cluster_status(rig), "unless `ibfm confirm`");
	for (int round = 0; round < 2; round++) {
		if (killed || round)
			rig_restart(rig->first);
		else
			rig_run(rig, 60 * SECONDS);
		rig_settle(rig);
		ck_assert(!can_send(rig, "h3", "h4", 0x8020));
		ck_assert(can_send(rig, "h3", "h1", was_silent ? 0xffff : 0x8010));
		ck_assert_uint_eq(rig->manager->published->settings.prefix, 0xfe80000000000000);
		REQUIRE_CONTAINS(cluster_status(rig), "was rolled back");
	}
	rig_command_expecting(rig->first, COMMAND_REFUSED, "confirm", NULL);

	rig_command(rig->first, "reload", "{'confirm': 60}");
	rig_command(rig->first, "confirm", NULL);
	rig_run(rig, 70 * SECONDS);
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert(can_send(rig, "h3", "h4", 0x8020));
	rig_destroy(rig);
}

static struct rig *cluster_up_without_a_file(void)
{
	struct rig *rig = rig_create("fattree2 4", 0);

	rig_add_manager(rig, "h0")->options.state_dir = test_path("");
	rig_start(rig->first);
	rig_settle(rig);
	rig->manager->options.config_path = test_path("common.yaml");
	rig->manager->options.preferred_config_path = test_path("own.yaml");
	return rig;
}

TEST(a_reload_finds_a_file_that_was_written_after_the_start)
{
	struct rig *rig = cluster_up_without_a_file();

	REQUIRE_CONTAINS(
		json_get_text(rig_command_expecting(rig->first, COMMAND_REFUSED, "reload", NULL),
			      "error"),
		"common.yaml");
	test_file("common.yaml", TWO_TENANTS);
	rig_command(rig->first, "reload", NULL);
	ck_assert(can_send(rig, "h3", "h1", 0x8010));
	test_file("own.yaml", H3_MOVES_TO_B);
	rig_command(rig->first, "reload", NULL);
	ck_assert(can_send(rig, "h3", "h4", 0x8020));
	rig_destroy(rig);
}

TEST(a_restart_does_not_bring_back_an_unconfirmed_first_file)
{
	struct rig *rig = cluster_up_without_a_file();

	rig->first->options.config_path = test_file("common.yaml", TWO_TENANTS);
	rig_command(rig->first, "reload", "{'confirm': 60}");
	ck_assert(!can_send(rig, "h3", "h4", 0xffff));
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert(can_send(rig, "h3", "h4", 0xffff));
	REQUIRE_CONTAINS(cluster_status(rig), "was rolled back");
	rig_destroy(rig);
}

TEST_SEEDS(a_start_on_a_broken_file_runs_on_the_last_good_copy, 2)
{
	const char *drop_in = test_file("tenants.part", TWO_TENANTS);
	struct rig *rig = cluster_up("include: \"*.part\"\nrouting: {lids: {h1: 100}}");

	unlink(drop_in);
	rig_write_config(rig->first, seed ? "routing: {lmc: 1, lids: {h1: 7}}" : "routing: {lid: ");
	rig_restart(rig->first);
	rig_settle(rig); /* a pin is judged only while its host is there */
	rig_fault(rig, "restart h1");
	rig_settle(rig);
	ck_assert_uint_eq(rig_lid(rig, "h1"), 100);
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	REQUIRE_CONTAINS(cluster_status(rig), "running on the last good configuration");
	rig_destroy(rig);
}

TEST(without_a_copy_a_broken_file_refuses_the_start)
{
	struct error error;

	ck_assert(!conf_load_at_start(test_file("bad.yaml", "routing: 5"), test_path(""), &error));
	REQUIRE_CONTAINS(error.text, "bad.yaml:1:10: ");
	REQUIRE_CONTAINS(error.text, "no last good configuration");
}

struct counted_call {
	struct command_call call;
	unsigned answers;
};

static void count_answer(struct command_call *call, UNUSED enum command_status status,
			 json_t *result)
{
	CONTAINER_OF(call, struct counted_call, call)->answers++;
	json_decref(result);
}

TEST_SEEDS(stopping_in_the_midst_of_commands_answers_them_all, 12)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	struct counted_call calls[4];
	json_t *arguments = json_pack("{ss s[s] sb}", "name", "b", "host", "h1", "wait", true);

	rig_write_config(rig->first, H3_MOVES_TO_B);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		calls[i] = (struct counted_call){ { arguments, "tester", count_answer } };
		manager_command(rig->manager, i % 2 ? "reload" : "partitions add", &calls[i].call);
	}
	rig_run(rig, seed * seed * 300);
	rig_kill(rig->first);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
		ck_assert_uint_eq(calls[i].answers, 1);
	json_decref(arguments);
	rig_destroy(rig);
}
