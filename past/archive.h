/* The history of a fabric, in a database of its own. It has three parts:
 *
 *	layouts		cables and routes at each change: now and then whole, else what differs
 *	incidents	errors and lost links, which few ports have
 *	frames		every port's load and waiting, over a minute or more
 *
 * With age, frames and incidents are merged into longer periods. The oldest go first when the file
 * would pass its cap. All times count from 1970. Everything here blocks: one worker at a time. */
#pragma once

#include "base/error.h"
#include "perf/census.h"
#include "perf/survey.h"

/* An incident is of an enum counter or one of these. They are stored, and so never change. */
enum { INCIDENT_DOWN = 32, INCIDENT_INHERITED = 64 /* added to a counter: of unknown age */ };

struct incident {
	usec_t since, until;
	uint64_t guid, amount;
	uint8_t port, what;
};

struct layout {
	struct census *census;
	usec_t since;
};

struct archive_batch {
	VEC(struct incident) incidents;
	/* Sums over periods, of which only what the history lacks is added. */
	VEC(struct incident) handed_down;
	VEC(struct layout) layouts;
	struct survey *survey; /* for a frame, or NULL */
	usec_t frame_since, frame_until;
	struct history_policy policy;
	usec_t now;
};

/* Opens nothing yet. With no path, it is kept in memory. */
struct archive *archive_create(const char *path);
void archive_destroy(struct archive *archive);
/* Writes a batch, which it empties whatever happens, and thins what has grown old. */
bool archive_write(struct archive *archive, struct archive_batch *batch, struct error *error);
void archive_batch_free(struct archive_batch *batch);
/* What became of a damaged file, or NULL if there was none. */
const char *archive_damage(const struct archive *archive);

struct archive_extent {
	uint64_t bytes;
	usec_t since; /* of its oldest frame, or 0 */
};

/* As of the last write. */
struct archive_extent archive_extent(const struct archive *archive);
