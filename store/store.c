#include "store/store.h"

#include "base/arena.h"
#include "base/directory.h"
#include "base/log.h"
#include "store/database.h"
#include "store/reserve.h"
#include "store/versions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define FILE_NAME "state.db"
#define GATHERING_TIME (100 * MILLISECONDS)
#define RETRY_PERIOD (5 * SECONDS)

static const char *const migrations[] = {
	"CREATE TABLE records (section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,"
	" PRIMARY KEY (section, key)) WITHOUT ROWID",
};

static const char select_all[] = "SELECT section, key, value FROM records";

static const struct database_format format = { migrations, ARRAY_LENGTH(migrations),
					       "SELECT section, key, value FROM records LIMIT 1" };

struct row {
	const char *section, *key, *value; /* the value is NULL for a deletion */
};

struct waiter {
	records_synced_fn *done;
	void *context;
	const struct records *draft; /* or NULL */
};

struct batch {
	bool replaces_all;
	VEC(struct row) changes;
	VEC(struct waiter) waiters;
	/* A draft with the changes that bear on versions, and are neither in the database nor in
	 * the reserve. A revocation takes them along, since its version says that they are known.
	 */
	struct records *backlog;
	byte_vec revocation; /* that and a waiter's draft, if it may go to the reserve */
	struct arena arena;
};

struct store {
	char *path;
	int lock;
	struct records *records;
	struct workers *workers;
	struct timer timer;
	struct batch gathering;
	bool failing, damaged, busy;
	struct error failure, damage;

	/* The worker's, while `busy`. */
	struct job job;
	sqlite3 *database; /* NULL after a failure */
	struct batch writing;
	struct reserve reserve;
	bool written, reserved, replaced;
	struct error write_error, open_error;
};

static int put_row(void *records, UNUSED int count, char **values, UNUSED char **names)
{
	if (values[0] && values[1] && values[2])
		records_put(records, values[0], values[1], values[2]);
	return 0;
}

static bool load(sqlite3 *database, struct records *records, struct error *error)
{
	return !sqlite3_exec(database, select_all, put_row, records, NULL) ||
	       database_fail(database, error);
}

static bool run_change(sqlite3_stmt *statement, const struct row *change)
{
	sqlite3_bind_text(statement, 1, change->section, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 2, change->key, -1, SQLITE_STATIC);
	if (change->value)
		sqlite3_bind_text(statement, 3, change->value, -1, SQLITE_STATIC);
	return sqlite3_step(statement) == SQLITE_DONE && !sqlite3_reset(statement);
}

static bool write_batch(sqlite3 *database, const struct batch *batch, struct error *error)
{
	sqlite3_stmt *put = NULL, *delete = NULL;
	bool fine =
		!sqlite3_exec(database, "BEGIN IMMEDIATE", NULL, NULL, NULL) &&
		!(batch->replaces_all &&
		  sqlite3_exec(database, "DELETE FROM records", NULL, NULL, NULL)) &&
		!sqlite3_prepare_v2(database, "REPLACE INTO records VALUES (?, ?, ?)", -1, &put,
				    NULL) &&
		!sqlite3_prepare_v2(database, "DELETE FROM records WHERE section = ? AND key = ?",
				    -1, &delete, NULL);

	VEC_FOREACH (change, &batch->changes)
		fine = fine && run_change(change->value ? put : delete, change);
	fine = (fine && !sqlite3_exec(database, "COMMIT", NULL, NULL, NULL)) ||
	       database_fail(database, error);
	sqlite3_finalize(put);
	sqlite3_finalize(delete);
	return fine;
}

static void run_write(struct job *job)
{
	struct store *store = CONTAINER_OF(job, struct store, job);

	store->replaced =
		!store->database && database_open(store->path, &format, &store->database,
						  &store->open_error) == DATABASE_REPLACED;
	if (!store->database)
		store->write_error = store->open_error;
	store->written = store->database &&
			 write_batch(store->database, &store->writing, &store->write_error);
	if (store->written && store->writing.replaces_all && !reserve_empty(&store->reserve))
		store->written =
			FAIL(&store->write_error, "cannot empty its reserve: %s", strerror(errno));
	store->reserved = !store->written && store->writing.revocation.count &&
			  reserve_append(&store->reserve, &store->writing.revocation);
	if (!store->written) {
		sqlite3_close(store->database);
		store->database = NULL;
	}
}

static void add_change(void *context, const char *section, const char *key, const char *value)
{
	struct batch *batch = context;

	VEC_PUSH(&batch->changes,
		 (struct row){ arena_strdup(&batch->arena, section),
			       arena_strdup(&batch->arena, key),
			       value ? arena_strdup(&batch->arena, value) : NULL });
}

static void drop_changes(struct batch *batch)
{
	VEC_FREE(&batch->changes);
	arena_free(&batch->arena);
}

static void note_damage(struct store *store, const struct error *error)
{
	store->damaged = true;
	store->damage = *error;
	log_warning("%s", error->text);
}

static void note_failure(struct store *store, const struct error *error)
{
	error_set(&store->failure, "cannot store the state: %s", error->text);
	if (!store->failing)
		log_error(
			"%s; managing goes on, but only changes that take something away are made",
			store->failure.text);
	store->failing = true;
	drop_changes(&store->gathering);
	store->gathering.replaces_all = true;
}

static bool has_work(const struct store *store)
{
	return store->gathering.replaces_all || store->gathering.changes.count ||
	       store->gathering.waiters.count;
}

static void schedule(struct store *store)
{
	if (store->gathering.waiters.count)
		timer_start(&store->timer, 0);
	else if (has_work(store))
		timer_start_within(&store->timer, store->failing ? RETRY_PERIOD : GATHERING_TIME);
}

static void keep_backlog(struct store *store, struct batch *unwritten)
{
	records_each_change(store->gathering.backlog, records_change, unwritten->backlog);
	records_destroy(store->gathering.backlog);
	store->gathering.backlog = unwritten->backlog;
}

static void finish_write(struct job *job)
{
	struct store *store = CONTAINER_OF(job, struct store, job);
	struct batch batch = store->writing;
	bool written = store->written, reserved = store->reserved;

	store->busy = false;
	if (store->replaced)
		note_damage(store, &store->open_error);
	if (!written) {
		note_failure(store, &store->write_error);
	} else if (store->failing) {
		store->failing = false;
		log_info("the state is being stored again in %s", store->path);
	}
	if (!written && !reserved)
		keep_backlog(store, &batch);
	else
		records_destroy(batch.backlog);
	schedule(store);
	VEC_FOREACH (waiter, &batch.waiters)
		waiter->done(waiter->context, written || (waiter->draft && reserved));
	VEC_FREE(&batch.revocation);
	VEC_FREE(&batch.waiters);
	drop_changes(&batch);
}

static void take_batch(struct store *store)
{
	store->writing = store->gathering;
	store->gathering = (struct batch){ .backlog = records_draft(store->records) };
	store->busy = true;
	if (store->writing.replaces_all)
		records_each(store->records, NULL, add_change, &store->writing);
	VEC_FOREACH (waiter, &store->writing.waiters) {
		if (waiter->draft)
			records_each_change(waiter->draft, add_change, &store->writing);
		if (waiter->draft && records_may_use_reserve(waiter->draft)) {
			records_each_change(store->writing.backlog, stream_append,
					    &store->writing.revocation);
			records_each_change(waiter->draft, stream_append,
					    &store->writing.revocation);
		}
	}
}

void store_flush(struct store *store)
{
	if (store->busy || !has_work(store))
		return;
	take_batch(store);
	workers_submit(store->workers, &store->job);
}

static void on_timer(void *store)
{
	store_flush(store);
}

static void on_change(void *context, const char *section, const char *key, const char *value)
{
	struct store *store = context;

	if (!store->gathering.replaces_all)
		add_change(&store->gathering, section, key, value);
	if (record_bears_on_versions(store->records, section, key))
		records_change(store->gathering.backlog, section, key, value);
	schedule(store);
}

static void on_sync(void *context, struct records *records, records_synced_fn *done,
		    void *done_context)
{
	struct store *store = context;

	VEC_PUSH(&store->gathering.waiters,
		 (struct waiter){ done, done_context, records == store->records ? NULL : records });
	schedule(store);
}

/* The directory itself is locked, which takes no space and ends with the process. */
static int lock_directory(const char *directory, struct error *error)
{
	int fd = make_directories(directory, 0700) ? open(directory, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0) {
		error_set(error, "cannot use the state directory %s: %s", directory,
			  strerror(errno));
	} else if (flock(fd, LOCK_EX | LOCK_NB)) {
		if (errno == EWOULDBLOCK)
			error_set(
				error,
				"the state directory %s is in use: another ibfmd is running on it",
				directory);
		else
			error_set(error, "cannot lock %s: %s", directory, strerror(errno));
		close(fd);
		return -1;
	}
	return fd;
}

static void free_store(struct store *store)
{
	timer_stop(&store->timer);
	records_destroy(store->gathering.backlog);
	sqlite3_close(store->database);
	close(store->lock);
	free(store->path);
	free(store);
}

struct store *store_open(const char *directory, struct records *records, struct clock *clock,
			 struct workers *workers, struct error *error)
{
	int lock = lock_directory(directory, error);

	if (lock < 0)
		return NULL;

	struct store *store = NEW(struct store);
	store->path = xasprintf("%s/" FILE_NAME, directory);
	store->lock = lock;
	store->records = records;
	store->gathering.backlog = records_draft(records);
	store->workers = workers;
	store->job = (struct job){ .run = run_write, .finish = finish_write };
	timer_init(&store->timer, clock, on_timer, store);

	enum database_outcome outcome =
		database_open(store->path, &format, &store->database, error);
	if (outcome == DATABASE_REFUSED ||
	    (store->database && !load(store->database, records, error))) {
		free_store(store);
		return NULL;
	}
	reserve_open(&store->reserve, directory, records, false);
	store->gathering.replaces_all = store->reserve.end;
	if (outcome == DATABASE_REPLACED)
		note_damage(store, error);
	if (outcome == DATABASE_NO_SPACE)
		note_failure(store, error);
	records_watch(records, on_change, store);
	records_set_keeper(records, on_sync, store);
	schedule(store);
	return store;
}

bool store_close(struct store *store)
{
	records_unwatch(store->records, store);
	records_set_keeper(store->records, NULL, NULL);
	if (has_work(store)) {
		take_batch(store);
		run_write(&store->job);
		finish_write(&store->job);
	}

	bool durable = !store->failing;
	reserve_close(&store->reserve);
	free_store(store);
	return durable;
}

const char *store_failure(const struct store *store)
{
	return store->failing ? store->failure.text : NULL;
}

const char *store_damage(const struct store *store)
{
	return store->damaged ? store->damage.text : NULL;
}

bool store_read(const char *directory, struct records *records, struct error *error)
{
	SCRATCH char *path = xasprintf("%s/" FILE_NAME, directory);
	sqlite3 *database = database_inspect(path, &format, error);
	bool loaded = database && load(database, records, error);
	struct reserve reserve;

	reserve_open(&reserve, directory, records, true);
	reserve_close(&reserve);
	sqlite3_close(database);
	return loaded;
}
