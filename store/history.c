#include "store/history.h"

#include "store/database.h"

#include <stdio.h>
#include <string.h>

#define GATHERING_TIME (250 * MILLISECONDS)
#define RETRY_TIME (10 * SECONDS)

enum { MAX_UNWRITTEN = 20000 };

static const char *const migrations[] = {
	"CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, event TEXT NOT NULL)",
};

static const struct database_format format = { migrations, ARRAY_LENGTH(migrations),
					       "SELECT id, time, event FROM events LIMIT 1" };

struct entry {
	usec_t time;
	char *text;
};

typedef VEC(struct entry) entry_vec;

struct history {
	struct workers *workers;
	struct timer timer;
	entry_vec gathered;
	struct history_search *waiting;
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
	bool inserted = !sqlite3_prepare_v2(
		database, "INSERT INTO events (time, event) VALUES (?, ?)", -1, &insert, NULL);

	for (size_t i = 0; inserted && i < entries->count; i++) {
		sqlite3_bind_int64(insert, 1, entries->items[i].time);
		sqlite3_bind_text(insert, 2, entries->items[i].text, -1, SQLITE_STATIC);
		inserted = sqlite3_step(insert) == SQLITE_DONE && !sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
	return inserted;
}

static void write_entries(struct history *history)
{
	sqlite3 *database = history->database;
	char finish[128];

	history->job_failure.text[0] = '\0';
	if (!history->unwritten.count)
		return;
	snprintf(finish, sizeof(finish),
		 "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - %d; COMMIT",
		 HISTORY_EVENTS);
	if (!sqlite3_exec(database, "BEGIN", NULL, NULL, NULL) &&
	    insert_all(database, &history->unwritten) &&
	    !sqlite3_exec(database, finish, NULL, NULL, NULL)) {
		drop_oldest(&history->unwritten, history->unwritten.count);
		return;
	}
	database_fail(database, &history->job_failure);
	sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
	drop_oldest(&history->unwritten,
		    history->unwritten.count - MIN(history->unwritten.count, MAX_UNWRITTEN));
}

static void consider(const struct history_search *search, const char *text, json_t *found)
{
	json_auto_t *event = text ? json_loads(text, 0, NULL) : NULL;

	if (event && search->wants(search, event))
		json_array_append(found, event);
}

static void run_search(const struct history *history, struct history_search *search)
{
	json_auto_t *newest_first = json_array();
	sqlite3_stmt *select;

	for (size_t i = history->unwritten.count;
	     i-- && json_array_size(newest_first) < search->limit;)
		if (history->unwritten.items[i].time >= search->since)
			consider(search, history->unwritten.items[i].text, newest_first);
	if (!sqlite3_prepare_v2(history->database,
				"SELECT event FROM events WHERE time >= ? ORDER BY id DESC", -1,
				&select, NULL)) {
		sqlite3_bind_int64(select, 1, search->since);
		while (json_array_size(newest_first) < search->limit &&
		       sqlite3_step(select) == SQLITE_ROW)
			consider(search, (const char *)sqlite3_column_text(select, 0),
				 newest_first);
	}
	sqlite3_finalize(select);
	search->found = json_array();
	for (size_t i = json_array_size(newest_first); i--;)
		json_array_append(search->found, json_array_get(newest_first, i));
}

static void run(struct job *job)
{
	struct history *history = CONTAINER_OF(job, struct history, job);

	write_entries(history);
	for (struct history_search *search = history->searches; search; search = search->next)
		run_search(history, search);
}

static void end_searches(struct history_search **list)
{
	for (struct history_search *search; (search = *list);) {
		*list = search->next;
		search->done(search, search->found ? search->found : json_array());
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
		sqlite3_exec(history->database, migrations[0], NULL, NULL, NULL);
	}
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

void history_add(struct history *history, usec_t time, const json_t *event)
{
	if (history->gathered.count >= HISTORY_EVENTS)
		return; /* the disk hangs */
	VEC_PUSH(&history->gathered,
		 (struct entry){ time, allocated(json_dumps(event, JSON_COMPACT)) });
	if (!history->stopped)
		timer_start_within(&history->timer, GATHERING_TIME);
}

void history_search(struct history *history, struct history_search *search)
{
	search->found = NULL;
	search->next = history->waiting;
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
