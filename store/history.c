#include "store/history.h"

#include "store/database.h"

#include <stdio.h>
#include <string.h>

#define GATHERING_TIME (250 * MILLISECONDS)
#define RETRY_TIME (10 * SECONDS)

enum { MAX_UNWRITTEN = 20000 };

static const char *const migrations[] = {
	"CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL)",
	"ALTER TABLE events ADD COLUMN is_fault INTEGER NOT NULL DEFAULT 0;"
	"UPDATE events SET is_fault = 1 WHERE event NOT LIKE '%\"severity\":\"info\"%'"
	" AND event NOT LIKE '%,\"user\":\"%';"
	"CREATE INDEX events_by_class ON events (is_fault, id)",
};

static const struct database_format format = {
	migrations, ARRAY_LENGTH(migrations), "SELECT id, time, event, is_fault FROM events LIMIT 1"
};

struct entry {
	int64_t id;
	usec_t time;
	bool is_fault;
	char *text;
};

typedef VEC(struct entry) entry_vec;

struct history {
	struct workers *workers;
	struct timer timer;
	entry_vec gathered;
	struct history_search *waiting;
	int64_t last_id;
	bool working, stopped;
	struct error opening_failure, writing_failure; /* empty if there is none */

	/* The job's, while it runs. */
	struct job job;
	sqlite3 *database;
	entry_vec unwritten; /* what a failed write left comes first */
	struct history_search *searches;
	struct error job_failure;
};

static void drop_oldest(entry_vec *entries, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		free(entries->items[i].text);
	entries->count -= count;
	memmove(entries->items, entries->items + count, entries->count * sizeof(*entries->items));
}

static bool insert_all(sqlite3 *database, const entry_vec *entries)
{
	sqlite3_stmt *insert;
	bool inserted = !sqlite3_prepare_v2(database, "INSERT INTO events VALUES (?, ?, ?, ?)", -1,
					    &insert, NULL);

	for (size_t i = 0; inserted && i < entries->count; i++) {
		sqlite3_bind_int64(insert, 1, entries->items[i].id);
		sqlite3_bind_int64(insert, 2, entries->items[i].time);
		sqlite3_bind_text(insert, 3, entries->items[i].text, -1, SQLITE_STATIC);
		sqlite3_bind_int(insert, 4, entries->items[i].is_fault);
		inserted = sqlite3_step(insert) == SQLITE_DONE && !sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
	return inserted;
}

/* Each class has its own room, so that no flood of commands pushes a fault out. */
static bool trim(sqlite3 *database, bool is_fault)
{
	SCRATCH char *sql =
		xasprintf("DELETE FROM events WHERE is_fault = %d AND id <= (SELECT id FROM "
			  "events WHERE is_fault = %d ORDER BY id DESC LIMIT 1 OFFSET %d)",
			  is_fault, is_fault, HISTORY_EVENTS);

	return !sqlite3_exec(database, sql, NULL, NULL, NULL);
}

/* While the disk takes nothing, faults are likewise the last to go. */
static void drop_excess(entry_vec *entries)
{
	size_t kept = 0, excess = entries->count - MIN(entries->count, MAX_UNWRITTEN);

	VEC_FOREACH (entry, entries) {
		if (excess && !entry->is_fault) {
			excess--;
			free(entry->text);
		} else {
			entries->items[kept++] = *entry;
		}
	}
	entries->count = kept;
	drop_oldest(entries, excess);
}

static void write_entries(struct history *history)
{
	sqlite3 *database = history->database;

	history->job_failure.text[0] = '\0';
	if (!history->unwritten.count)
		return;
	if (!sqlite3_exec(database, "BEGIN", NULL, NULL, NULL) &&
	    insert_all(database, &history->unwritten) && trim(database, false) &&
	    trim(database, true) && !sqlite3_exec(database, "COMMIT", NULL, NULL, NULL)) {
		drop_oldest(&history->unwritten, history->unwritten.count);
		return;
	}
	database_fail(database, &history->job_failure);
	sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
	drop_excess(&history->unwritten);
}

/* Returns whether to go on. */
typedef bool entry_fn(struct history_search *search, int64_t id, const char *text, void *context);

static bool visit_stored(const struct history *history, struct history_search *search,
			 const char *sql, int64_t low, int64_t high, entry_fn *visit, void *context)
{
	sqlite3_stmt *select;
	bool goes_on = true;

	if (!sqlite3_prepare_v2(history->database, sql, -1, &select, NULL)) {
		sqlite3_bind_int64(select, 1, low);
		sqlite3_bind_int64(select, 2, high);
		while (goes_on && sqlite3_step(select) == SQLITE_ROW)
			goes_on = visit(search, sqlite3_column_int64(select, 0),
					(const char *)sqlite3_column_text(select, 1), context);
	}
	sqlite3_finalize(select);
	return goes_on;
}

/* NULL if it is not wanted. */
static json_t *wanted(const struct history_search *search, const char *text)
{
	json_auto_t *event = text ? json_loads(text, 0, NULL) : NULL;

	return event && (!search->wants || search->wants(search, event)) ? json_incref(event)
									 : NULL;
}

static bool widen(struct history_search *search, int64_t id, const char *text, void *count)
{
	json_auto_t *event = search->wants ? wanted(search, text) : NULL;

	if (search->wants && !event)
		return true;
	search->next = id;
	search->last = MAX(search->last, id);
	return ++*(size_t *)count < search->limit;
}

/* The newest so many are a range of IDs, which later events do not change. */
static void find_range(const struct history *history, struct history_search *search)
{
	size_t count = 0;

	for (size_t i = history->unwritten.count; i--;) {
		const struct entry *entry = &history->unwritten.items[i];

		if (entry->time >= search->since && entry->time <= search->until &&
		    !widen(search, entry->id, entry->text, &count))
			return;
	}
	visit_stored(history, search,
		     "SELECT id, event FROM events WHERE time BETWEEN ? AND ? ORDER BY id DESC",
		     search->since, search->until, widen, &count);
}

static bool collect(struct history_search *search, int64_t id, const char *text,
		    UNUSED void *context)
{
	json_t *event = wanted(search, text);

	if (event)
		json_array_append_new(search->found, event);
	if (json_array_size(search->found) < HISTORY_PAGE || id == search->last)
		return true;
	search->next = id + 1;
	return false;
}

static void run_search(const struct history *history, struct history_search *search)
{
	search->found = json_array();
	if (!search->next)
		find_range(history, search);

	int64_t first = search->next;
	search->next = 0;
	if (!first ||
	    !visit_stored(history, search,
			  "SELECT id, event FROM events WHERE id BETWEEN ? AND ? ORDER BY id",
			  first, search->last, collect, NULL))
		return;
	VEC_FOREACH (entry, &history->unwritten)
		if (entry->id >= first && entry->id <= search->last &&
		    !collect(search, entry->id, entry->text, NULL))
			return;
}

static void run(struct job *job)
{
	struct history *history = CONTAINER_OF(job, struct history, job);

	write_entries(history);
	for (struct history_search *search = history->searches; search; search = search->link)
		run_search(history, search);
}

static void end_searches(struct history_search **list)
{
	for (struct history_search *search; (search = *list);) {
		*list = search->link;
		search->done(search, search->found);
	}
}

static void finish(struct job *job)
{
	struct history *history = CONTAINER_OF(job, struct history, job);

	history->writing_failure = history->job_failure;
	end_searches(&history->searches);
	history->working = false;
	if (history->stopped)
		return;
	if (history->waiting || history->gathered.count)
		timer_start(&history->timer, history->waiting ? 0 : GATHERING_TIME);
	else if (history->unwritten.count)
		timer_start(&history->timer, RETRY_TIME);
}

static void take_gathered(struct history *history)
{
	VEC_FOREACH (entry, &history->gathered)
		VEC_PUSH(&history->unwritten, *entry);
	VEC_FREE(&history->gathered);
}

static void start_job(void *context)
{
	struct history *history = context;

	if (history->working)
		return;
	take_gathered(history);
	history->searches = history->waiting;
	history->waiting = NULL;
	history->working = true;
	history->job = (struct job){ run, finish };
	workers_submit(history->workers, &history->job);
}

static int keep_id(void *id, UNUSED int count, char **values, UNUSED char **names)
{
	*(int64_t *)id = values[0] ? strtoll(values[0], NULL, 10) : 0;
	return 0;
}

struct history *history_open(const char *path, struct clock *clock, struct workers *workers)
{
	struct history *history = NEW(struct history);

	history->workers = workers;
	timer_init(&history->timer, clock, start_job, history);
	if (path && database_open(path, &format, &history->database, &history->opening_failure) ==
			    DATABASE_OPEN)
		history->opening_failure.text[0] = '\0';
	if (!history->database) {
		sqlite3_open(":memory:", &history->database);
		for (size_t i = 0; i < ARRAY_LENGTH(migrations); i++)
			sqlite3_exec(history->database, migrations[i], NULL, NULL, NULL);
	}
	sqlite3_exec(history->database, "SELECT max(id) FROM events", keep_id, &history->last_id,
		     NULL);
	return history;
}

void history_stop(struct history *history)
{
	history->stopped = true;
	timer_stop(&history->timer);
	end_searches(&history->waiting);
}

void history_close(struct history *history)
{
	history_stop(history);
	take_gathered(history);
	write_entries(history);
	drop_oldest(&history->unwritten, history->unwritten.count);
	VEC_FREE(&history->unwritten);
	sqlite3_close(history->database);
	free(history);
}

void history_add(struct history *history, usec_t time, bool is_fault, const json_t *event)
{
	if (history->gathered.count >= (is_fault ? 2 : 1) * (size_t)HISTORY_EVENTS)
		return; /* the disk hangs */
	VEC_PUSH(&history->gathered, (struct entry){ ++history->last_id, time, is_fault,
						     allocated(json_dumps(event, JSON_COMPACT)) });
	if (!history->stopped)
		timer_start_within(&history->timer, GATHERING_TIME);
}

void history_search(struct history *history, struct history_search *search)
{
	search->found = NULL;
	search->link = history->waiting;
	history->waiting = search;
	if (history->stopped)
		end_searches(&history->waiting);
	else
		timer_start(&history->timer, 0);
}

const char *history_failure(const struct history *history)
{
	return history->writing_failure.text[0]	  ? history->writing_failure.text
	       : history->opening_failure.text[0] ? history->opening_failure.text
						  : NULL;
}
