/* A change of M_Key, with the master killed in the middle of it. */
#include "fabric/m_key.h"
#include "tests/mastership/managers.h"

#include <stdio.h>
#include <sys/stat.h>

#define OLD "keys: {m-key-lease: 0, m-key-file: old.key, "
#define NEW_KEY "keys: {m-key-lease: 0, m-key-file: new.key, "
#define NONE "version: 1"

enum { OLD_SECRET = 0x01d5ec2e7, NEW_SECRET = 0x2e35ec2e7 };

static const struct key_change {
	const char *before, *after;
	struct m_key_scheme result;
} changes[] = {
	{ OLD "m-key-protection: 2}", NEW_KEY "m-key-protection: 2}", { NEW_SECRET } },
	{ OLD "m-key-protection: 0}", NEW_KEY "m-key-protection: 0}", { NEW_SECRET } },
	{ OLD "m-key-protection: 1}", NEW_KEY "m-key-protection: 1}", { NEW_SECRET } },
	{ OLD "m-key-protection: 3}", NEW_KEY "m-key-protection: 3}", { NEW_SECRET } },
	{ OLD "m-key-per-port: true}", NEW_KEY "m-key-per-port: true}", { NEW_SECRET, true } },
	{ OLD "m-key-per-port: true}", NEW_KEY "m-key-protection: 2}", { NEW_SECRET } },
	{ OLD "m-key-protection: 2}", NEW_KEY "m-key-per-port: true}", { NEW_SECRET, true } },
	{ NONE, NEW_KEY "m-key-protection: 2}", { NEW_SECRET } },
	{ NONE, NEW_KEY "m-key-per-port: true}", { NEW_SECRET, true } },
	{ OLD "m-key-protection: 2}", NONE, { 0 } },
	{ OLD "m-key-protection: 1}", NONE, { 0 } },
};

enum standby_reload {
	RELOADED_FIRST,
	RELOADED_LATER,
	NOT_RELOADED,
	FILE_COMES_LATE,
	RELOAD_ORDERS
};

static void write_key(const char *name, uint64_t key)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%llx\n", (unsigned long long)key);
	chmod(test_file(name, text), 0600);
}

static struct rig_manager *start_with(struct rig *rig, const char *host, const char *yaml)
{
	struct rig_manager *manager = rig_add_manager(rig, host);

	rig_write_config(manager, yaml);
	rig_start(manager);
	return manager;
}

static struct rig *two_managers(const char *topology, const char *yaml, uint64_t seed)
{
	struct rig *rig = rig_create(topology, seed);
	struct random random = { seed };

	write_key("old.key", OLD_SECRET);
	write_key("new.key", NEW_SECRET);
	rig_wait_up(start_with(rig, "h0", yaml));
	start_with(rig, "h7", yaml);
	rig_run(rig, 3 * SECONDS + random_below(&random, 5 * SECONDS));
	return rig;
}

static unsigned ports_without(const struct rig *rig, struct m_key_scheme scheme)
{
	unsigned count = 0;

	VEC_FOREACH (port, &rig->fabric->ports)
		count += port_is_end(rig->fabric, port) &&
			 sim_end_port(rig->sim, port_index(rig->fabric, port))->m_key !=
				 m_key_for_port(scheme, port->guid);
	return count;
}

static void ignore_answer(UNUSED struct command_call *call, UNUSED enum command_status status,
			  json_t *result)
{
	json_decref(result);
}

static void kill_during_change(const char *topology, const struct key_change *change,
			       enum standby_reload order, unsigned sets, uint64_t seed)
{
	struct rig *rig = two_managers(topology, change->before, seed);
	struct rig_manager *standby = rig->managers.items[1];
	json_auto_t *arguments = json_object();
	struct command_call call = { arguments, "tester", ignore_answer };

	if (order != FILE_COMES_LATE)
		rig_write_config(standby, change->after);
	if (order == RELOADED_FIRST)
		rig_command(standby, "reload", NULL);
	rig_write_config(rig->first, change->after);
	sim_clear_counters(rig->sim);
	manager_command(rig->manager, "reload", &call);
	RIG_UNTIL(rig, rig_counters(rig)->sets >= sets);
	rig_kill(rig->first);
	if (order == FILE_COMES_LATE) {
		rig_run(rig, (seed % 2 ? 60 : 10) * SECONDS);
		rig_write_config(standby, change->after);
	}

	usec_t began = clock_now(&rig->clock);
	if (order == RELOADED_LATER)
		rig_run(rig, seed % 8 * 150 * MILLISECONDS);
	if (order == RELOADED_LATER || order == FILE_COMES_LATE)
		manager_command(standby->manager, "reload", &call);
	RIG_UNTIL(rig, standby->manager->times_up && !ports_without(rig, change->result));

	usec_t took = clock_now(&rig->clock) - began;
	REQUIRE(took < 4 * SECONDS, "%s to %s, order %d, after %u Sets: it took %d ms",
		change->before, change->after, order, sets, (int)(took / MILLISECONDS));
	rig_settle(rig);
	ck_assert_uint_eq(ports_without(rig, change->result), 0);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

/* The small tree has 14 end ports, and each takes one Set. */
TEST_SEEDS(a_standby_finishes_the_change_after_any_set, ARRAY_LENGTH(changes) * RELOAD_ORDERS)
{
	for (unsigned sets = 0; sets <= 14; sets++)
		kill_during_change(SMALL_TREE, &changes[seed / RELOAD_ORDERS], seed % RELOAD_ORDERS,
				   sets, seed * 15 + sets);
}

TEST_SEEDS(timeouts_do_not_add_up_on_a_larger_fabric, 15)
{
	kill_during_change("fattree2 24", &changes[0], seed % 3, 1 + seed / 3 * 80, seed);
}

TEST_SEEDS(a_standby_that_is_not_reloaded_stays_in_touch, ARRAY_LENGTH(changes))
{
	struct rig *rig = two_managers(SMALL_TREE, changes[seed].before, seed);
	struct rig_manager *standby = rig->managers.items[1];

	rig_write_config(standby, changes[seed].after);
	rig_write_config(rig->first, changes[seed].after);
	rig_command(rig->first, "reload", NULL);
	rig_run(rig, 60 * SECONDS);
	ck_assert(has_role(standby, ROLE_STANDBY));
	ck_assert_uint_eq(test_log_count("another SM_Key"), 0);
	REQUIRE_CONTAINS(status_text(standby), "\"replica\": \"current\"");
	ck_assert(!strstr(status_text(standby), "\"error\""));
	rig_destroy(rig);
}

TEST(a_file_that_cannot_be_read_leaves_a_new_master_its_keys)
{
	struct rig *rig = two_managers(SMALL_TREE, changes[0].before, 0);

	rig_write_config(rig->managers.items[1], "");
	rig_kill(rig->first);
	rig_wait_up(rig->managers.items[1]);
	ck_assert_uint_eq(ports_without(rig, (struct m_key_scheme){ OLD_SECRET }), 0);
	rig_destroy(rig);
}
