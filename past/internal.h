/* What the files of the archive share. */
#pragma once

#include "past/archive.h"

#include <sqlite3.h>

struct archive {
	char *path;
	sqlite3 *database; /* NULL until it is opened, and after a failure */
	bool failed;	   /* some statement has, since this was cleared */
	bool is_corrupt;
	struct error failure, damage;
	struct archive_extent extent;

	struct map slots;	    /* in frames, by port_key() */
	struct census *last_layout; /* NULL if the next must be whole */
	usec_t whole_at;
	uint64_t whole_bytes, changed_bytes; /* of the last whole layout, and of all since */
};

bool archive_open(struct archive *archive, struct error *error);
/* Whether every statement since archive_open has worked. If not, the file is closed, so that it is
 * checked, and set aside if need be. */
bool archive_is_well(struct archive *archive, struct error *error);
void archive_note_corruption(struct archive *archive, const char *what);

/* Statements. A failure is noted in the archive, and otherwise looks like the end of the rows. */

typedef sqlite3_stmt *statement_t;

static inline void finalize_statement(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define NUMBERS(...) \
	(const int64_t[]){ __VA_ARGS__ }, ARRAY_LENGTH(((const int64_t[]){ __VA_ARGS__ }))
/* Declares one, which is finalized however its block is left. */
#define STATEMENT(name, archive, sql) \
	__attribute__((cleanup(finalize_statement))) statement_t name = sql_prepare(archive, sql)

sqlite3_stmt *sql_prepare(struct archive *archive, const char *sql);
/* Starts it afresh, with its first parameters. */
void sql_bind(sqlite3_stmt *statement, const int64_t *numbers, size_t count);
bool sql_row(struct archive *archive, sqlite3_stmt *statement);
/* Runs one whose last parameter is a blob. */
void sql_put(struct archive *archive, sqlite3_stmt *statement, const void *blob, size_t length);
/* Runs one, and returns the first column of its first row, or 0. */
int64_t sql_run(struct archive *archive, const char *sql, const int64_t *numbers, size_t count);

#define FOR_EACH_ROW(archive, statement, ...) \
	for (sql_bind(statement, NUMBERS(__VA_ARGS__)); sql_row(archive, statement);)

/* Frames. A share is stored as 1 + its percent, so that 0 says that it is unknown. */

struct port_sample {
	uint8_t load, wait, peak_wait;
};

enum {
	PARTLY_READ = 0x80,	 /* in `load`, of a merged frame */
	SLOTS_IN_A_CHUNK = 1280, /* which fill one page of the database */
	CHUNKS_IN_A_FRAME = 1024,
};

static inline bool sample_is_whole(struct port_sample sample)
{
	return sample.load && sample.wait && !(sample.load & PARTLY_READ);
}

static inline double sample_share(uint8_t stored)
{
	return MAX((stored & ~PARTLY_READ) - 1, 0) / 100.0;
}

void frames_load_slots(struct archive *archive);
void frames_write(struct archive *archive, const struct survey *survey, usec_t since, usec_t until);
/* Merges some of those that have grown old enough, and incidents too. */
void frames_thin(struct archive *archive, usec_t now);
/* Fills in the samples of `count` slots from `first`, which starts a chunk. */
void frame_read(struct archive *archive, int64_t frame, uint32_t first, size_t count,
		struct port_sample *samples);

/* Layouts. A node is its head, its description with a NUL, and then each port that has a cable. One
 * of no bytes has left the inventory. A switch's routes are runs: a LID, a length, and the exits.
 */

enum { NODE_AT_TYPE, NODE_AT_PORTS, NODE_AT_VENDOR, NODE_AT_DEVICE = 6, NODE_HEAD_BYTES = 8 };
enum {
	CABLE_AT_PORT,
	CABLE_AT_PEER_PORT,
	CABLE_AT_PEER,
	CABLE_AT_LID = 10,
	CABLE_AT_LMC = 12,
	CABLE_AT_IS_UP,
	CABLE_AT_RATE,
	CABLE_AT_POSSIBLE_RATE = CABLE_AT_RATE + 2,
	CABLE_BYTES = CABLE_AT_POSSIBLE_RATE + 2,
	RUN_HEAD_BYTES = 4,
};

void layout_write(struct archive *archive, const struct layout *layout);
