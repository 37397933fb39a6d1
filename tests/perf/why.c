/* Was it the fabric? */
#include "manager/health/past.h"
#include "past/archive.h"
#include "tests/perf/on_call.h"

#include <glob.h>
#include <sqlite3.h>
#include <sys/stat.h>

#define TREE "fattree2 8"
#define ON_DISK "health: {history: {keep: 30d}}"
#define ACROSS "h[8-11],h[20-23]"

static json_t *why(struct rig *rig, const char *hosts, const char *more)
{
	return order(rig->first, COMMAND_OK, "why", "{'hosts': '%s'%s}", hosts, more);
}

static bool finds(struct rig *rig, const char *hosts, const char *more)
{
	return json_get_flag(why(rig, hosts, more), "found");
}

static const char *finding(const json_t *result, size_t index)
{
	return json_get_text(json_array_get(json_object_get(result, "findings"), index), "text");
}

TEST_SEEDS(errors_are_found_on_the_paths_that_had_them_after_a_restart, 3)
{
	struct rig *rig = rig_watched(TREE, ON_DISK);

	/* They are read before the restart, or after it, or by a manager that knows nothing. */
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, seed ? 0 : PASS);
	rig_kill(rig->first);
	if (seed == 2)
		records_clear(rig->first->options.records);
	restart_watched(rig->first);

	json_t *result = why(rig, ACROSS, ", 'since': '1h'");
	ck_assert(json_get_flag(result, "found"));
	ck_assert_uint_eq(json_array_size(json_object_get(result, "findings")), 1);
	REQUIRE_CONTAINS(finding(result, 0), "\"leaf2\"");
	REQUIRE_CONTAINS(finding(result, 0), "port 6 had 5000 errors");
	result = why(rig, "h[12-15]", ", 'since': '1h'");
	ck_assert(!json_get_flag(result, "found"));
	REQUIRE_CONTAINS(rig_text(rig, result), "Checked 4 cables on the paths between 4 hosts");
	ck_assert(!finds(rig, "h[8-11]", ""));
	rig_destroy(rig);
}

TEST(a_new_master_finds_the_errors_of_the_last_hour_and_counts_them_once)
{
	struct rig *rig = rig_watched(TREE, NULL);
	struct rig_manager *masters[] = { rig->first, start_standby(rig, "h4", 0) };

	manager_add_feature(masters[1]->manager, &past_feature);
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, 1200 * SECONDS);
	for (int turn = 0; turn < 3; turn++) {
		struct rig_manager *heir = masters[!(turn % 2)];

		rig_command(masters[turn % 2], "handover", NULL);
		rig_run(rig, 2 * PASS);
		REQUIRE_CONTAINS(
			finding(order(heir, COMMAND_OK, "why", "{'hosts': '" ACROSS "'}"), 0),
			"port 6 had 5000 errors");
		ck_assert(!json_get_flag(order(heir, COMMAND_OK, "why", "{'hosts': 'h[12-15]'}"),
					 "found"));
	}
	rig_destroy(rig);
}

TEST(the_paths_are_those_of_that_time)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_run(rig, 600 * SECONDS);
	rig_command(rig->first, "drain", "{'place': 'leaf2:6'}");
	rig_run(rig, 600 * SECONDS);
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, 600 * SECONDS);
	rig_command(rig->first, "undrain", "{'place': 'leaf2:6'}");
	rig_run(rig, 600 * SECONDS);
	ck_assert(!finds(rig, ACROSS, ", 'since': '29min', 'until': '11min'"));
	ck_assert(!finds(rig, ACROSS, ", 'since': '9min'"));
	ck_assert_uint_eq(
		json_array_size(json_object_get(why(rig, ACROSS, ", 'since': '39min'"), "no_data")),
		0);

	json_t *result = why(rig, ACROSS, "");
	ck_assert_uint_eq(json_array_size(json_object_get(result, "findings")), 1);
	REQUIRE_CONTAINS(finding(result, 0), "routes between the hosts changed 2 times");
	rig_destroy(rig);
}

static bool lists_cable(const json_t *paths, const struct fabric *fabric, const struct port *port)
{
	json_auto_t *guid = json_guid(port_node(fabric, port)->guid);

	FOR_EACH_JSON (cable, paths)
		for (int end = 0; end < 4; end += 2)
			if (json_equal(json_array_get(cable, end), guid) &&
			    json_integer_value(json_array_get(cable, end + 1)) == port->number)
				return true;
	return false;
}

/* Against what the simulated switches really hold. */
TEST_SEEDS(the_cables_checked_are_just_those_that_packets_take, 6)
{
	struct rig *rig = rig_watched(seed % 2 ? "fattree3 4" : "torus 3 3 1 2", NULL);
	struct random random = { seed + 1 };
	unsigned hosts[4];
	SCRATCH_MAP(used);

	for (int i = 0; i < 6; i++) {
		uint32_t trunk = rig_trunk(rig, random_below(&random, 99));

		sim_unlink(rig->sim, trunk);
		rig_run(rig, 5 * SECONDS);
		if (i)
			sim_relink(rig->sim, trunk);
		rig_run(rig, 5 * SECONDS);
	}
	rig_settle(rig);
	rig_run(rig, PASS);

	struct subnet *real = rig_snapshot(rig);
	char name[4][8];
	for (int i = 0; i < 4; i++) {
		hosts[i] = 4 * i + random_below(&random, 4);
		snprintf(name[i], sizeof(name[i]), "h%u", hosts[i]);
	}

	json_t *paths =
		json_object_get(order(rig->first, COMMAND_OK, "why",
				      "{'hosts': '%s,%s,%s,%s', 'since': '5s', 'paths': true}",
				      name[0], name[1], name[2], name[3]),
				"paths");
	for (int pair = 0; pair < 16; pair++) {
		struct path path;

		ck_assert(tables_walk(real->fabric, real->tables,
				      subnet_port_by_lid(real, rig_lid(rig, name[pair / 4])),
				      rig_lid(rig, name[pair % 4]), &path));
		for (unsigned hop = 0; hop < path.count; hop++) {
			const struct port *port = fabric_port(real->fabric, path.egress[hop]);

			ck_assert(lists_cable(paths, real->fabric, port));
			map_put(&used, MIN(path.egress[hop], port->peer), true);
		}
	}
	ck_assert_uint_eq(json_array_size(paths), used.count);
	subnet_release(real);
	rig_destroy(rig);
}

TEST(what_loses_packets_comes_first_and_a_few_bit_errors_blame_nothing)
{
	struct rig *rig = rig_watched(TREE, NULL);

	rig_fault(rig, "raise h8 1 SymbolErrorCounter 3");
	rig_run(rig, PASS);
	ck_assert(!finds(rig, ACROSS, ""));
	rig_fault(rig, "degrade h9 1 1xEDR");
	rig_run(rig, 10 * PASS);
	rig_fault(rig, "flap h20 1 2 3000");
	rig_fault(rig, "raise leaf5 3 PortXmitDiscards 1");
	rig_run(rig, 2 * PASS);

	json_t *result = why(rig, ACROSS, ", 'since': '2min'");
	REQUIRE_CONTAINS(finding(result, 0), "went down 2 times");
	REQUIRE_CONTAINS(finding(result, 1), "discarded 1 packet (");
	REQUIRE_CONTAINS(finding(result, 2), "ran at 1xEDR");
	rig_fault(rig, "unlink h21 1");
	rig_run(rig, 10 * PASS);
	REQUIRE_CONTAINS(finding(why(rig, "h21", ", 'since': '1min'"), 0), "had no link");
	rig_destroy(rig);
}

/* For one pass, at these percents of an HDR link. */
static void carry(struct rig *rig, const char *place, unsigned load, unsigned wait)
{
	struct sma_port *port = sim_port(rig->sim, rig_port(rig, place));
	uint64_t bytes = UINT64_C(15) * 250000000;

	sma_count(port, SMA_XMIT_DATA, bytes * load / 4);
	sma_count(port, SMA_XMIT_WAIT, bytes * wait / 8);
}

TEST(a_jam_is_followed_to_its_end_and_to_the_job_that_fed_it)
{
	struct rig *rig = rig_watched(TREE, "health: {congestion: 4%, clear-counters: true}");

	rig_command(rig->first, "jobs add", "{'id': '7', 'hosts': ['h[12-13]', 'h23']}");
	rig_command(rig->first, "jobs add", "{'id': '8', 'hosts': ['h[8-11]', 'h[20-22]']}");
	rig_run(rig, 10 * PASS);
	ck_assert(!json_get_flag(rig_command(rig->first, "why", "{'job': '8'}"), "found"));
	for (int pass = 0; pass < 8; pass++) {
		carry(rig, "h12", 50, 8);
		carry(rig, "h13", 50, 8);
		carry(rig, "h16", 90, 0);
		for (int spine = 0; spine < 4; spine++) {
			SCRATCH char *up = xasprintf("leaf3:%d", 5 + spine),
				     *down = xasprintf("spine%d:6", spine);

			carry(rig, up, 25, 8);
			carry(rig, down, 25, 8);
		}
		carry(rig, "leaf5:4", 99, 0);
		rig_run(rig, 15 * SECONDS);
	}
	rig_command(rig->first, "jobs remove", "{'id': '8'}");
	rig_run(rig, PASS);
	rig_fault(rig, "raise h8 1 PortRcvErrors 5000");
	rig_run(rig, PASS);

	json_t *result = rig_command(rig->first, "why", "{'job': '8'}");
	REQUIRE_CONTAINS(finding(result, 0), "waited to send up to 8% of the time");
	REQUIRE_CONTAINS(finding(result, 0), "the jam ends at \"leaf5\"");
	REQUIRE_CONTAINS(finding(result, 0), "to \"h23 mlx5_0\"");
	REQUIRE_CONTAINS(finding(result, 0), "fed by h[12-13], in job 7");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "history", "{'place': 'h16'}")),
			 "\"load\": 0.9");
	rig_command_expecting(rig->first, COMMAND_MISUSED, "why", "{'job': '9'}");
	rig_destroy(rig);
}

TEST(it_says_what_it_has_no_data_for)
{
	struct rig *rig = rig_watched(TREE, ON_DISK);

	rig_run(rig, 600 * SECONDS);
	rig_kill(rig->first);
	rig_run(rig, 600 * SECONDS);
	rig_fault(rig, "silent h9 on 0x12");
	restart_watched(rig->first);
	rig_run(rig, 600 * SECONDS);

	json_t *gaps = json_object_get(why(rig, ACROSS ",h77", ", 'since': '25min'"), "no_data");
	ck_assert_uint_eq(json_array_size(gaps), 3);
	REQUIRE_CONTAINS(json_get_text(json_array_get(gaps, 0), "since"), "T00:10:");
	REQUIRE_CONTAINS(json_get_text(json_array_get(gaps, 0), "until"), "T00:20:");
	REQUIRE_CONTAINS(json_get_text(json_array_get(gaps, 1), "text"), "h77");
	REQUIRE_CONTAINS(json_get_text(json_array_get(gaps, 2), "text"), "\"h9 mlx5_0\"");
	REQUIRE_CONTAINS(rig_text(rig, why(rig, ACROSS, ", 'since': '3d', 'until': '2d'")),
			 "keeps none");
	order(rig->first, COMMAND_MISUSED, "why", "{'hosts': 'gpu[1-2]'}");
	order(rig->first, COMMAND_MISUSED, "why", "{'hosts': 'h[1-'}");
	order(rig->first, COMMAND_MISUSED, "why", "{'hosts': 'h1', 'since': '1h', 'until': '2h'}");
	order(rig->first, COMMAND_MISUSED, "why", "{}");
	rig_destroy(rig);
}

static size_t count_samples(struct rig *rig, const char *times)
{
	return json_array_size(json_object_get(
		order(rig->first, COMMAND_OK, "history", "{'place': 'h1', %s}", times), "samples"));
}

TEST(the_history_is_thinned_with_age_and_then_dropped)
{
	struct rig *rig = rig_watched(
		"fattree2 2", "sweep: {period: 1h, audit-period: 0s}\nhealth: {interval: 5min}");

	rig_run(rig, HOUR);
	rig_fault(rig, "raise h1 1 PortRcvErrors 3");
	rig_run(rig, 300 * SECONDS);
	rig_fault(rig, "raise h1 1 PortRcvErrors 4");
	rig_run(rig, 76 * HOUR);
	ck_assert_uint_le(count_samples(rig, "'since': '76h', 'until': '74h'"), 3);
	ck_assert_uint_eq(count_samples(rig, "'since': '10h', 'until': '8h'") / 2, 6);
	ck_assert_uint_eq(count_samples(rig, "'since': '3h', 'until': '1h'") / 2, 12);

	json_t *result = why(rig, "h[0-1]", ", 'since': '77h', 'until': '10min'");
	REQUIRE_CONTAINS(finding(result, 0), "had 7 errors");
	ck_assert_uint_eq(json_array_size(json_object_get(result, "no_data")), 0);
	rig_write_config(rig->first, "health: {history: {keep: 1d}}");
	rig_command(rig->first, "reload", NULL);
	ck_assert(!finds(rig, "h[0-1]", ", 'since': '77h'"));
	ck_assert_uint_eq(count_samples(rig, "'since': '77h', 'until': '25h'"), 0);
	rig_destroy(rig);
}

TEST(the_history_stays_under_its_cap)
{
	struct rig *rig = rig_create(TREE, 1);
	struct archive *archive = archive_create(test_path("counters.db"));
	struct subnet *subnet = rig_snapshot(rig);
	struct error error;
	struct stat file;

	for (usec_t now = HOUR; now < 2 * HOUR; now += 120 * SECONDS) {
		struct archive_batch batch = { .policy = { 24 * HOUR, now < 3 * HOUR / 2 ? 2 : 1 },
					       .now = now };

		VEC_PUSH(&batch.layouts,
			 (struct layout){ census_take(NULL, subnet, now, NULL), now });
		for (int i = 0; i < 2500; i++)
			VEC_PUSH(&batch.incidents, (struct incident){ now, now, 1, 1, 1 });
		REQUIRE(archive_write(archive, &batch, &error), "%s", error.text);
		ck_assert_int_eq(stat(test_path("counters.db"), &file), 0);
		ck_assert_int_le(file.st_size, batch.policy.megabytes * 1000000);
	}
	ck_assert_int_ge(file.st_size, 500000);
	subnet_release(subnet);
	archive_destroy(archive);
	rig_destroy(rig);
}

TEST_SEEDS(a_damaged_history_is_set_aside, 4)
{
	static const char *const damage[] = { NULL, "UPDATE nodes SET data = x'0102'",
					      "UPDATE routes SET data = x'fff0fff000'",
					      "DROP TABLE frames" };
	struct rig *rig = rig_watched(TREE, ON_DISK);
	const char *path = test_path("counters.db");
	sqlite3 *database;
	glob_t found;

	rig_run(rig, 5 * PASS);
	rig_kill(rig->first);
	if (seed) {
		sqlite3_open(path, &database);
		ck_assert_int_eq(sqlite3_exec(database, damage[seed], NULL, NULL, NULL), 0);
		sqlite3_close(database);
	} else {
		test_file("counters.db",
			  "This is no database, though it is long enough to be one.");
	}
	restart_watched(rig->first);
	if (seed == 1 || seed == 2)
		REQUIRE_CONTAINS(
			rig_text(rig, order(rig->first, COMMAND_MISUSED, "why", "{'hosts': 'h1'}")),
			"set aside");
	rig_run(rig, PASS);
	REQUIRE_CONTAINS(json_get_text(problem_of(rig->first, "history"), "text"), "set aside");
	ck_assert_int_eq(glob(test_path("counters.db.damaged-*"), 0, NULL, &found), 0);
	globfree(&found);
	rig_fault(rig, "raise leaf2 6 SymbolErrorCounter 5000");
	rig_run(rig, PASS);
	ck_assert(finds(rig, ACROSS, ""));
	rig_destroy(rig);
}
