#include "past/internal.h"
#include "store/database.h"

#include <sys/statvfs.h>

/* The stored state matters more, and shares the disk. */
enum { LEAST_FREE_BYTES = 64 << 20 };
/* What is over the cap goes in so many parts of the whole time, down to this share of the cap. */
enum { PARTS = 32, PERCENT_OF_CAP = 90 };

static const char *const migrations[] = {
	"CREATE TABLE slots (slot INTEGER PRIMARY KEY, guid INTEGER NOT NULL, port INTEGER NOT "
	"NULL);"
	"CREATE TABLE frames (id INTEGER PRIMARY KEY, level INTEGER NOT NULL,"
	" since INTEGER NOT NULL, until INTEGER NOT NULL);"
	"CREATE TABLE samples (chunk INTEGER PRIMARY KEY, data BLOB NOT NULL);"
	"CREATE TABLE incidents (level INTEGER NOT NULL, since INTEGER NOT NULL,"
	" until INTEGER NOT NULL, guid INTEGER NOT NULL, port INTEGER NOT NULL,"
	" what INTEGER NOT NULL, amount INTEGER NOT NULL);"
	"CREATE INDEX incidents_by_age ON incidents (level, until);"
	"CREATE TABLE layouts (id INTEGER PRIMARY KEY, since INTEGER NOT NULL,"
	" is_whole INTEGER NOT NULL);"
	"CREATE TABLE nodes (layout INTEGER NOT NULL, guid INTEGER NOT NULL, data BLOB);"
	"CREATE INDEX nodes_by_layout ON nodes (layout);"
	"CREATE TABLE routes (layout INTEGER NOT NULL, guid INTEGER NOT NULL, data BLOB);"
	"CREATE INDEX routes_by_layout ON routes (layout)",
};

static const struct database_format format = {
	migrations, ARRAY_LENGTH(migrations),
	"SELECT 1 FROM slots, frames, samples, incidents, layouts, nodes, routes LIMIT 0"
};

static void note_failure(struct archive *archive)
{
	if (!archive->failed)
		database_fail(archive->database, &archive->failure);
	archive->failed = true;
}

void archive_note_corruption(struct archive *archive, const char *what)
{
	error_set(&archive->failure, "%s: %s makes no sense",
		  archive->path ? archive->path : "the history", what);
	archive->failed = archive->is_corrupt = true;
}

sqlite3_stmt *sql_prepare(struct archive *archive, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(archive->database, sql, -1, &statement, NULL))
		note_failure(archive);
	return statement;
}

void sql_bind(sqlite3_stmt *statement, const int64_t *numbers, size_t count)
{
	sqlite3_reset(statement);
	for (size_t i = 0; statement && i < count; i++)
		sqlite3_bind_int64(statement, (int)i + 1, numbers[i]);
}

bool sql_row(struct archive *archive, sqlite3_stmt *statement)
{
	int status = archive->failed ? SQLITE_DONE : sqlite3_step(statement);

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		note_failure(archive);
	return status == SQLITE_ROW;
}

void sql_put(struct archive *archive, sqlite3_stmt *statement, const void *blob, size_t length)
{
	if (statement)
		sqlite3_bind_blob(statement, sqlite3_bind_parameter_count(statement), blob,
				  (int)length, SQLITE_STATIC);
	sql_row(archive, statement);
}

int64_t sql_run(struct archive *archive, const char *sql, const int64_t *numbers, size_t count)
{
	STATEMENT(statement, archive, sql);

	sql_bind(statement, numbers, count);
	return sql_row(archive, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

static void close_database(struct archive *archive)
{
	sqlite3_close(archive->database);
	archive->database = NULL;
	map_free(&archive->slots);
	census_release(archive->last_layout);
	archive->last_layout = NULL;
}

bool archive_open(struct archive *archive, struct error *error)
{
	archive->failed = false;
	if (archive->database)
		return true;
	if (!archive->path) {
		sqlite3_open(":memory:", &archive->database);
		sqlite3_exec(archive->database, migrations[0], NULL, NULL, NULL);
	} else if (database_open(archive->path, &format, &archive->database, error) ==
		   DATABASE_REPLACED) {
		archive->damage = *error;
	}
	if (!archive->database)
		return false;
	sql_run(archive, "PRAGMA synchronous = NORMAL", NULL, 0);
	/* So that the file shrinks when its cap is lowered. That takes a new file no time. */
	if (!sql_run(archive, "PRAGMA auto_vacuum", NULL, 0))
		sqlite3_exec(archive->database, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", NULL,
			     NULL, NULL);
	frames_load_slots(archive);
	return archive_is_well(archive, error);
}

bool archive_is_well(struct archive *archive, struct error *error)
{
	if (!archive->failed)
		return true;
	*error = archive->failure;
	close_database(archive);
	if (archive->is_corrupt && archive->path && database_set_aside(archive->path, error))
		archive->damage = *error;
	archive->is_corrupt = false;
	return false;
}

static void write_incident(struct archive *archive, sqlite3_stmt *insert,
			   const struct incident *incident, uint64_t amount)
{
	/* Sums of amounts must not overflow. */
	sql_bind(insert, NUMBERS(incident->since, incident->until, incident->guid, incident->port,
				 incident->what, MIN(amount, UINT64_C(1) << 40)));
	sql_row(archive, insert);
}

static uint64_t period_key(uint64_t guid, unsigned port, unsigned what, usec_t time)
{
	return hash_bytes((uint64_t[]){ guid, port, what, time / HOURLY_PERIOD },
			  4 * sizeof(uint64_t));
}

/* Takes off each sum what the history already has of its period, in one pass over the last hour. */
static void discount_known(struct archive *archive, struct archive_batch *batch)
{
	STATEMENT(rows, archive,
		  "SELECT guid, port, what, until, amount FROM incidents"
		  " WHERE level IN (0, 1, 2) AND until >= ?");
	SCRATCH_MAP(by_period);
	usec_t since = NEVER;

	VEC_FOREACH (sum, &batch->handed_down) {
		map_put(&by_period, period_key(sum->guid, sum->port, sum->what, sum->since),
			sum - batch->handed_down.items);
		since = MIN(since, sum->since);
	}
	FOR_EACH_ROW (archive, rows, since) {
		uint32_t index = map_get(&by_period, period_key(sqlite3_column_int64(rows, 0),
								sqlite3_column_int(rows, 1),
								sqlite3_column_int(rows, 2),
								sqlite3_column_int64(rows, 3)));
		uint64_t *amount =
			index == NO_INDEX ? NULL : &batch->handed_down.items[index].amount;

		if (amount)
			*amount -= MIN(*amount, (uint64_t)sqlite3_column_int64(rows, 4));
	}
}

static void write_incidents(struct archive *archive, struct archive_batch *batch)
{
	STATEMENT(insert, archive, "INSERT INTO incidents VALUES (0, ?, ?, ?, ?, ?, ?)");

	VEC_FOREACH (each, &batch->incidents)
		write_incident(archive, insert, each, each->amount);
	if (batch->handed_down.count)
		discount_known(archive, batch);
	VEC_FOREACH (each, &batch->handed_down)
		if (each->amount)
			write_incident(archive, insert, each, each->amount);
}

/* A layout stays while a later one builds on it. */
static void drop_before(struct archive *archive, usec_t time)
{
	STATEMENT(old, archive, "SELECT id FROM frames WHERE until < ?");
	int64_t whole =
		sql_run(archive, "SELECT max(id) FROM layouts WHERE is_whole AND since <= ?",
			NUMBERS(time));

	FOR_EACH_ROW (archive, old, time)
		sql_run(archive,
			"DELETE FROM samples WHERE chunk >= ?1 * ?2 AND chunk < (?1 + 1) * ?2",
			NUMBERS(sqlite3_column_int64(old, 0), CHUNKS_IN_A_FRAME));
	sql_run(archive, "DELETE FROM frames WHERE until < ?", NUMBERS(time));
	sql_run(archive, "DELETE FROM incidents WHERE level IN (0, 1, 2) AND until < ?",
		NUMBERS(time));
	sql_run(archive, "DELETE FROM nodes WHERE layout < ?", NUMBERS(whole));
	sql_run(archive, "DELETE FROM routes WHERE layout < ?", NUMBERS(whole));
	sql_run(archive, "DELETE FROM layouts WHERE id < ?", NUMBERS(whole));
}

static uint64_t bytes_of(struct archive *archive, const char *pages)
{
	return sql_run(archive, pages, NULL, 0) * sql_run(archive, "PRAGMA page_size", NULL, 0);
}

static uint64_t bytes_used(struct archive *archive)
{
	return bytes_of(archive, "PRAGMA page_count") - bytes_of(archive, "PRAGMA freelist_count");
}

static void keep_within_bounds(struct archive *archive, const struct archive_batch *batch)
{
	uint64_t cap = batch->policy.megabytes * UINT64_C(1000000);
	usec_t oldest = batch->now - batch->policy.keep;

	drop_before(archive, oldest);
	oldest = MAX(oldest, sql_run(archive, "SELECT min(since) FROM layouts", NULL, 0));
	for (int part = 1; part <= PARTS && bytes_used(archive) > cap / 100 * PERCENT_OF_CAP;
	     part++)
		drop_before(archive, oldest + (batch->now - oldest) / PARTS * part);
	if (bytes_of(archive, "PRAGMA page_count") > cap)
		sqlite3_exec(archive->database, "PRAGMA incremental_vacuum", NULL, NULL, NULL);
	archive->extent = (struct archive_extent){ bytes_of(archive, "PRAGMA page_count"),
						   sql_run(archive, "SELECT min(since) FROM frames",
							   NULL, 0) };
}

static bool has_room(struct archive *archive)
{
	struct statvfs disk;

	return !archive->path || statvfs(archive->path, &disk) ||
	       (uint64_t)disk.f_bavail * disk.f_frsize >= LEAST_FREE_BYTES;
}

static bool write_batch(struct archive *archive, struct archive_batch *batch, struct error *error)
{
	bool fits = has_room(archive);

	sql_run(archive, "BEGIN IMMEDIATE", NULL, 0);
	if (fits) {
		write_incidents(archive, batch);
		VEC_FOREACH (layout, &batch->layouts)
			layout_write(archive, layout);
		if (batch->survey)
			frames_write(archive, batch->survey, batch->frame_since,
				     batch->frame_until);
		frames_thin(archive, batch->now);
	}
	keep_within_bounds(archive, batch);
	sql_run(archive, "COMMIT", NULL, 0);
	return archive_is_well(archive, error) &&
	       (fits || FAIL(error, "%s: its disk has under %d MiB free", archive->path,
			     LEAST_FREE_BYTES >> 20));
}

bool archive_write(struct archive *archive, struct archive_batch *batch, struct error *error)
{
	bool written = archive_open(archive, error) && write_batch(archive, batch, error);

	archive_batch_free(batch);
	return written;
}

void archive_batch_free(struct archive_batch *batch)
{
	VEC_FOREACH (layout, &batch->layouts)
		census_release(layout->census);
	VEC_FREE(&batch->layouts);
	VEC_FREE(&batch->incidents);
	VEC_FREE(&batch->handed_down);
	survey_destroy(batch->survey);
	batch->survey = NULL;
}

struct archive *archive_create(const char *path)
{
	struct archive *archive = NEW(struct archive);

	archive->path = path ? xstrdup(path) : NULL;
	return archive;
}

void archive_destroy(struct archive *archive)
{
	close_database(archive);
	free(archive->path);
	free(archive);
}

const char *archive_damage(const struct archive *archive)
{
	return *archive->damage.text ? archive->damage.text : NULL;
}

struct archive_extent archive_extent(const struct archive *archive)
{
	return archive->extent;
}
