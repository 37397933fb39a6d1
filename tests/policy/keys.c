#include "fabric/m_key.h"
#include "tests/conf/support.h"
#include "tests/policy/cluster.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define FIRST_KEY 0x1badc0de5ec2e701

static const char *const schemes[] = {
	"keys: {m-key-file: m.key}",
	"keys: {m-key-file: m.key, m-key-protection: 2, m-key-lease: 0}",
	"keys: {m-key-file: m.key, m-key-per-port: true, m-key-lease: 0}",
};

static const char *write_key(uint64_t key)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%" PRIx64 "\r\n", key);

	const char *path = test_file("m.key", text);
	chmod(path, 0600);
	return path;
}

static void require_key(struct rig *rig, uint64_t secret, bool per_port)
{
	VEC_FOREACH (port, &rig->fabric->ports)
		if (port_is_end(rig->fabric, port))
			REQUIRE(sim_end_port(rig->sim, port_index(rig->fabric, port))->m_key ==
					m_key_for_port((struct m_key_scheme){ secret, per_port },
						       port->guid),
				"%s has another key", port_label(rig->fabric, port).text);
}

TEST_SEEDS(a_manager_without_the_key_changes_nothing, 3)
{
	write_key(FIRST_KEY);

	struct rig *rig = cluster_up(schemes[seed]);
	uint16_t lid = rig_lid(rig, "h1");
	require_key(rig, FIRST_KEY, seed == 2);
	ck_assert(!strstr(rig_text(rig, rig_command(rig->first, "config", "{'defaults': true}")),
			  "1badc0de"));
	rig_kill(rig->first);

	struct rig_manager *intruder = rig_add_manager(rig, "h5");
	rig_write_config(intruder, TWO_TENANTS "routing: {lids: {h1: 200}}");
	sim_clear_counters(rig->sim);
	rig_start(intruder);
	rig_run(rig, 50 * SECONDS);
	require_key(rig, FIRST_KEY, seed == 2);
	REQUIRE_PKEYS(rig, "h1", "ffff");
	ck_assert_uint_eq(rig_lid(rig, "h1"), lid);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_uint_eq(test_log_count("1badc0de"), 0);
	rig_destroy(rig);
}

/* Records that reach the disk only when they are flushed, and late. */
struct disk {
	struct rig_manager *manager;
	struct records *durable;
	struct timer timer;
	struct records *syncing;
	records_synced_fn *done;
	void *context;
};

static void copy_record(void *records, const char *section, const char *key, const char *value)
{
	records_put(records, section, key, value);
}

static struct records *copy_of(struct records *records)
{
	struct records *copy = records_create();

	records_each(records, NULL, copy_record, copy);
	return copy;
}

static void finish_flush(void *context)
{
	struct disk *disk = context;

	records_destroy(disk->durable);
	disk->durable = copy_of(disk->syncing);
	disk->done(disk->context, true);
}

static void start_flush(void *keeper, struct records *records, records_synced_fn *done,
			void *context)
{
	struct disk *disk = keeper;

	ck_assert(!timer_running(&disk->timer));
	disk->syncing = records;
	disk->done = done;
	disk->context = context;
	timer_start(&disk->timer, 5 * SECONDS);
}

static void boot(struct disk *disk)
{
	records_destroy(disk->manager->options.records);
	disk->manager->options.records = copy_of(disk->durable);
	records_set_keeper(disk->manager->options.records, start_flush, disk);
	rig_start(disk->manager);
}

static void crash(struct disk *disk)
{
	manager_stop(disk->manager->manager);
	if (timer_running(&disk->timer)) {
		timer_stop(&disk->timer);
		disk->done(disk->context, false);
	}
	rig_kill(disk->manager);
}

static void ignore_answer(UNUSED struct command_call *call, UNUSED enum command_status status,
			  json_t *result)
{
	json_decref(result);
}

/* The file changes again after each crash, so only what was stored tells which keys are about. */
TEST_SEEDS(rotation_killed_at_any_point_locks_nobody_out, 90)
{
	unsigned scheme = seed % 3, by_restart = seed / 3 % 2, sets_until_crash = seed / 6;
	struct rig *rig = cluster_create(schemes[scheme], seed);
	struct disk disk = { rig->first, records_create() };
	struct command_call call = { json_object(), "tester", ignore_answer };

	timer_init(&disk.timer, &rig->clock, finish_flush, &disk);
	write_key(FIRST_KEY);
	boot(&disk);
	rig_settle(rig);
	sim_clear_counters(rig->sim);
	write_key(FIRST_KEY + 1);
	if (by_restart) {
		crash(&disk);
		boot(&disk);
	} else {
		manager_command(rig->manager, "reload", &call);
	}
	rig_run(rig, 1 * SECONDS);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	RIG_UNTIL(rig, rig_counters(rig)->sets >= sets_until_crash);
	crash(&disk);

	write_key(FIRST_KEY + 2);
	boot(&disk);
	rig_settle(rig);
	require_key(rig, FIRST_KEY + 2, scheme == 2);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
	records_destroy(disk.durable);
	json_decref((json_t *)call.arguments);
}

TEST(a_port_that_missed_rotations_gets_back_in_and_keys_can_be_removed)
{
	write_key(FIRST_KEY);

	struct rig *rig = cluster_up(schemes[1]);
	rig_fault(rig, "unlink h3 1");
	for (int step = 1; step <= 3; step++) {
		write_key(FIRST_KEY + step);
		ck_assert(json_get_flag(cluster_reload(rig, schemes[step % 3], NULL),
					"m_key_changes"));
	}
	rig_fault(rig, "relink h3 1");
	rig_settle(rig);
	require_key(rig, FIRST_KEY + 3, false);
	cluster_reload(rig, "version: 1", NULL);
	require_key(rig, 0, false);
	rig_destroy(rig);
}

TEST_SEEDS(ports_are_found_whichever_of_many_keys_they_hold, 8)
{
	enum { KEYS = 8 };
	struct random random = { seed };

	write_key(FIRST_KEY);

	struct rig *rig = cluster_up(schemes[1]);
	for (int step = 1; step < KEYS; step++) {
		write_key(FIRST_KEY + step);
		rig_command(rig->first, "reload", NULL);
	}
	rig_kill(rig->first);
	VEC_FOREACH (port, &rig->fabric->ports)
		if (port_is_end(rig->fabric, port))
			sim_set_m_key(rig->sim, port_index(rig->fabric, port),
				      FIRST_KEY + random_below(&random, KEYS), 2, 0);
	rig_start(rig->first);
	rig_run(rig, 120 * SECONDS);
	rig_settle(rig);
	require_key(rig, FIRST_KEY + KEYS - 1, false);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_reload_can_bring_the_key_that_discovery_lacks)
{
	write_key(FIRST_KEY);

	struct rig *rig = cluster_up(schemes[1]);
	rig_kill(rig->first);

	struct rig_manager *fresh = rig_add_manager(rig, "h0");
	rig_write_config(fresh, "version: 1");
	rig_start(fresh);
	rig_run(rig, 30 * SECONDS);
	rig_write_config(fresh, "keys: {old-m-key-files: m.key}");
	rig_command(fresh, "reload", NULL);
	rig_settle(rig);
	require_key(rig, 0, false);
	rig_destroy(rig);
}

TEST(key_files_must_be_private_and_errors_show_no_key)
{
	const char *path = write_key(FIRST_KEY),
		   *config = test_file("c.yaml", "keys: {sa-key-file: m.key}");
	struct error error;

	chmod(path, 0640);
	ck_assert(!conf_load(config, &error));
	REQUIRE_CONTAINS(error.text, "chmod 600");
	chmod(test_file("m.key", "0x1badc0de oops\n"), 0600);
	ck_assert(!conf_load(config, &error));
	REQUIRE_CONTAINS(error.text, "does not hold a key");
	ck_assert(!strstr(error.text, "1badc0de"));
}
