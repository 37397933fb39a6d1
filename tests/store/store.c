#include "store/store.h"

#include "commands/commands.h"
#include "store/database.h"
#include "store/export.h"
#include "store/versions.h"
#include "tests/support/test.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct kept {
	struct clock clock;
	struct inline_workers workers;
	struct records *records;
	struct store *store;
	struct error error;
};

static bool open_kept(struct kept *kept)
{
	clock_init_virtual(&kept->clock);
	inline_workers_init(&kept->workers, &kept->clock, MILLISECONDS);
	kept->records = records_create();
	kept->store = store_open(test_path("state"), kept->records, &kept->clock,
				 &kept->workers.workers, &kept->error);
	return kept->store;
}

static void close_kept(struct kept *kept)
{
	inline_workers_drain(&kept->workers);
	if (kept->store)
		store_close(kept->store);
	records_destroy(kept->records);
	clock_free(&kept->clock);
}

static void note_outcome(void *outcome, bool durable)
{
	*(int *)outcome = durable;
}

static bool sync_kept(struct kept *kept)
{
	int outcome = -1;

	records_sync(kept->records, note_outcome, &outcome);
	while (outcome < 0)
		REQUIRE(clock_step(&kept->clock, NEVER - 1), "the sync never ended");
	return outcome;
}

static void put_many(struct records *records, unsigned count, const char *value)
{
	char key[16];

	for (unsigned i = 0; i < count; i++) {
		snprintf(key, sizeof(key), "%u", i);
		records_put(records, "many", key, value);
	}
}

TEST(records_outlast_the_process_and_the_directory_is_locked)
{
	struct kept first, second;

	ck_assert(open_kept(&first));
	records_put(first.records, "a", "kept", "'quoted'; \xc3\xa9");
	records_put(first.records, "a", "gone", "");
	clock_advance(&first.clock, SECONDS);
	records_delete(first.records, "a", "gone");
	ck_assert(!open_kept(&second));
	REQUIRE_CONTAINS(second.error.text, "in use");
	close_kept(&second);
	close_kept(&first);

	ck_assert(open_kept(&second));
	ck_assert_str_eq(records_get(second.records, "a", "kept"), "'quoted'; \xc3\xa9");
	ck_assert_ptr_null(records_get(second.records, "a", "gone"));
	close_kept(&second);
}

static _Noreturn void write_for_ever(int progress)
{
	struct kept kept;
	char value[16];

	for (unsigned round = 0; round || open_kept(&kept); round++) {
		snprintf(value, sizeof(value), "%u", round);
		put_many(kept.records, 2000, value);
		if (!sync_kept(&kept) || write(progress, &round, sizeof(round)) < 0)
			break;
	}
	_exit(EXIT_FAILURE);
}

TEST_SEEDS(a_kill_at_any_point_leaves_a_whole_state, 12)
{
	unsigned synced, later;
	struct kept kept;
	int progress[2];

	test_path("state");
	ck_assert(!pipe(progress));

	pid_t writer = fork();
	if (!writer)
		write_for_ever(progress[1]);
	close(progress[1]);
	ck_assert_int_eq(read(progress[0], &synced, sizeof(synced)), sizeof(synced));
	usleep(seed * 900);
	kill(writer, SIGKILL);
	waitpid(writer, NULL, 0);
	while (read(progress[0], &later, sizeof(later)) > 0)
		synced = later;

	REQUIRE(open_kept(&kept), "%s", kept.error.text);
	ck_assert_ptr_null(store_damage(kept.store));
	ck_assert_str_eq(records_get(kept.records, "many", "0"),
			 records_get(kept.records, "many", "1999"));
	ck_assert_uint_ge(strtoul(records_get(kept.records, "many", "0"), NULL, 10), synced);
	close_kept(&kept);
}

static void run_sql(const char *path, const char *sql)
{
	sqlite3 *database;

	REQUIRE(!sqlite3_open(path, &database) && !sqlite3_exec(database, sql, NULL, NULL, NULL),
		"%s", sqlite3_errmsg(database));
	sqlite3_close(database);
}

static void overwrite(const char *path, long offset)
{
	static const char rubbish[512] = "rubbish";
	FILE *file = fopen(path, "r+");

	fseek(file, offset, SEEK_SET);
	fwrite(rubbish, sizeof(rubbish), 1, file);
	fclose(file);
}

static void damage(const char *path, int how)
{
	if (how < 2)
		overwrite(path, how * 3 * 4096);
	else if (how == 2)
		ck_assert(!truncate(path, 10000));
	else
		run_sql(path, how == 3 ? "DROP TABLE records" : "PRAGMA user_version = 0");
}

TEST_SEEDS(damage_is_set_aside, 5)
{
	struct kept kept;
	glob_t aside;

	ck_assert(open_kept(&kept));
	put_many(kept.records, 2000, "value");
	close_kept(&kept);
	damage(test_path("state/state.db"), seed);

	REQUIRE(open_kept(&kept), "%s", kept.error.text);
	REQUIRE_CONTAINS(store_damage(kept.store), "state.db.damaged-");
	ck_assert(!glob(test_path("state/state.db.damaged-*"), 0, NULL, &aside));
	globfree(&aside);
	ck_assert_ptr_null(records_get(kept.records, "many", "0"));
	records_put(kept.records, "a", "b", "c");
	ck_assert(sync_kept(&kept));
	close_kept(&kept);
}

static void limit_file_size(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(what_could_not_be_written_is_written_later)
{
	struct kept kept;

	ck_assert(open_kept(&kept));
	records_put(kept.records, "a", "deleted meanwhile", "");
	ck_assert(sync_kept(&kept));
	limit_file_size(16384);
	put_many(kept.records, 2000, "value");

	bool durable = sync_kept(&kept);
	records_delete(kept.records, "a", "deleted meanwhile");
	clock_advance(&kept.clock, 12 * SECONDS);
	limit_file_size(RLIM_INFINITY);
	ck_assert(!durable);
	ck_assert_ptr_nonnull(store_failure(kept.store));
	ck_assert_uint_eq(test_log_count("cannot store the state"), 1);

	struct records *on_disk = records_create();
	clock_advance(&kept.clock, 6 * SECONDS);
	ck_assert_ptr_null(store_failure(kept.store));
	ck_assert(store_read(test_path("state"), on_disk, &kept.error));
	ck_assert_ptr_nonnull(records_get(on_disk, "many", "1999"));
	ck_assert_ptr_null(records_get(on_disk, "a", "deleted meanwhile"));
	records_destroy(on_disk);
	close_kept(&kept);
}

static bool write_ahead(struct kept *kept, const char *key, bool revokes)
{
	struct records *draft = records_draft(kept->records);
	int outcome = -1;

	records_change(draft, "a", key, revokes ? NULL : "granted");
	records_allow_reserve(draft, revokes);
	records_sync(draft, note_outcome, &outcome);
	while (outcome < 0)
		REQUIRE(clock_step(&kept->clock, NEVER - 1), "the sync never ended");
	if (outcome)
		records_commit(draft);
	records_destroy(draft);
	return outcome;
}

static void require_only_the_revocation(const struct records *records)
{
	ck_assert_ptr_null(records_get(records, "a", "revoked"));
	ck_assert_ptr_null(records_get(records, "a", "refused"));
	ck_assert_ptr_nonnull(records_get(records, "a", "kept"));
	ck_assert_ptr_nonnull(records_get(records, "writers", "0x7"));
}

TEST(a_revocation_on_a_full_disk_is_kept_with_the_decisions_before_it)
{
	struct records *on_disk = records_create();
	struct kept kept;

	ck_assert(open_kept(&kept));
	records_declare(kept.records, &writers_section);
	ck_assert(write_ahead(&kept, "revoked", false) && write_ahead(&kept, "kept", false));
	limit_file_size(16384);
	put_many(kept.records, 2000, "value");
	records_put(kept.records, "writers", "0x7", "2 3");

	bool granted = write_ahead(&kept, "refused", false),
	     revoked = write_ahead(&kept, "revoked", true);
	close_kept(&kept);
	limit_file_size(RLIM_INFINITY);
	ck_assert(!granted && revoked);
	ck_assert(store_read(test_path("state"), on_disk, &kept.error));
	require_only_the_revocation(on_disk);
	records_destroy(on_disk);

	ck_assert(open_kept(&kept));
	require_only_the_revocation(kept.records);
	ck_assert(write_ahead(&kept, "revoked", false));
	close_kept(&kept);
	ck_assert(open_kept(&kept));
	ck_assert_ptr_nonnull(records_get(kept.records, "a", "revoked"));
	close_kept(&kept);
}

static enum database_outcome try_format(const char *path, const struct database_format *format,
					struct error *error)
{
	sqlite3 *database;
	enum database_outcome outcome = database_open(path, format, &database, error);

	sqlite3_close(database);
	return outcome;
}

TEST(a_migration_keeps_a_copy_for_the_previous_release)
{
	static const char *const steps[] = { "CREATE TABLE t (a); INSERT INTO t VALUES (1)",
					     "ALTER TABLE t ADD b",
					     "ALTER TABLE t ADD c; nonsense" };
	const struct database_format first = { steps, 1, "SELECT a FROM t" },
				     second = { steps, 2, "SELECT b FROM t" },
				     broken = { steps, 3, "SELECT c FROM t" };
	const char *path = test_path("file.db");
	struct error error;

	ck_assert_int_eq(try_format(path, &first, &error), DATABASE_OPEN);
	ck_assert_int_eq(try_format(path, &second, &error), DATABASE_OPEN);
	ck_assert_int_eq(try_format(path, &first, &error), DATABASE_REFUSED);
	REQUIRE_CONTAINS(error.text, "file.db.v1");
	run_sql(test_path("file.db.v1"), "SELECT a FROM t");
	ck_assert_int_eq(try_format(test_path("file.db.v1"), &first, &error), DATABASE_OPEN);

	ck_assert_int_eq(try_format(path, &broken, &error), DATABASE_REFUSED);
	ck_assert_int_eq(try_format(path, &second, &error), DATABASE_OPEN);
}

TEST(only_whole_exports_are_imported)
{
	static const char *const bad[][2] = {
		{ "[]", "not written by" },
		{ "{\"format\": \"ibfm-state\", \"version\": 2, \"sections\": {}}", "newer" },
		{ "{\"format\": \"ibfm-state\", \"version\": 1}", "sections" },
		{ "{\"format\": \"ibfm-state\", \"version\": 1, \"sections\": {\"s\": 1}}",
		  "\"s\"" },
		{ "{\"format\": \"ibfm-state\", \"version\": 1, \"sections\": {\"s\": {\"k\": 1}}}",
		  "\"k\"" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
		json_t *document = json_loads(bad[i][0], 0, NULL);
		struct records *records = records_create();

		ck_assert(!records_import(records, document, &error));
		records_destroy(records);
		REQUIRE_CONTAINS(error.text, bad[i][1]);
		json_decref(document);
	}
}

TEST(an_export_over_an_older_file_makes_it_private)
{
	const char *path = test_binary_file("state.json", (char[4096]){ 0 }, 4096);
	struct cli_call call = { .arguments = json_pack("{ss ss}", "state_dir", test_path("state"),
							"file", path) };
	struct kept kept;
	struct stat status;

	ck_assert(open_kept(&kept));
	close_kept(&kept);
	ck_assert(!chmod(path, 0644));
	ck_assert_int_eq(command_find(all_commands, "state export")->run(&call), CLI_OK);
	ck_assert(!stat(path, &status));
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
	ck_assert_int_lt(status.st_size, 4096);
	json_decref(call.arguments);
}
