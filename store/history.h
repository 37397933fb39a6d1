/* The history of events, in a database of its own: the newest HISTORY_EVENTS faults and as many
 * others, each a JSON object. One job at a time writes what has gathered and then runs the searches
 * that wait, so a search finds everything that was added before it. Loop thread only. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/workers.h"

enum { HISTORY_EVENTS = 100000, HISTORY_PAGE = 1000 };

/* Embedded in its owner, which lives until `done` has been called. */
struct history_search {
	usec_t since, until; /* from 1970 */
	size_t limit;	     /* the newest so many that are wanted */
	bool (*wants)(const struct history_search *search, const json_t *event); /* on a worker */
	/* A search finds HISTORY_PAGE at a time. While `next` is not 0 afterwards, it can be run
	 * again for more. Both are 0 at first. */
	int64_t next, last;
	/* Takes over the events, which are oldest first. It may search again. */
	void (*done)(struct history_search *search, json_t *events);

	/* The history's own. */
	struct history_search *link;
	json_t *found;
};

/* Blocks. If the file cannot be used, or `path` is NULL, events are kept in memory. */
struct history *history_open(const char *path, struct clock *clock, struct workers *workers);
/* Starts no more jobs. Searches that wait end with NULL for their events. */
void history_stop(struct history *history);
/* Writes what is left. No job of its own may be left with the workers. */
void history_close(struct history *history);

void history_add(struct history *history, usec_t time, bool is_fault, const json_t *event);

void history_search(struct history *history, struct history_search *search);
/* Why events are not reaching the disk, or NULL if they are. */
const char *history_failure(const struct history *history);
