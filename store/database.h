/* SQLite files with a format version, and the rules that hold for all of them.
 *
 * A file from a newer release is refused untouched. A damaged one is renamed, never deleted, and a
 * fresh one takes its place. Before an older one is migrated, a copy is kept as NAME.vN, from which
 * the previous release can start. All of this blocks: call it at start-up or on a worker. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

struct database_format {
	/* SQL scripts: the first makes version 1 of an empty file, the next makes version 2 of
	 * that. A script that has been released never changes. */
	const char *const *migrations;
	unsigned version; /* their number */
	/* A query that works on any sound file of that version. */
	const char *probe;
};

enum database_outcome {
	DATABASE_OPEN,
	DATABASE_REPLACED, /* open, but empty; `error` says what became of the damaged one */
	DATABASE_NO_SPACE, /* empty, and cannot be written; worth trying again later */
	DATABASE_REFUSED,
};

/* Creates the file if need be, for its owner alone. Sets *database, to NULL unless it is open. */
enum database_outcome database_open(const char *path, const struct database_format *format,
				    sqlite3 **database, struct error *error);
/* Opens a file for reading only, and changes nothing whatever is wrong with it. NULL on failure. */
sqlite3 *database_inspect(const char *path, const struct database_format *format,
			  struct error *error);
/* Renames a closed file whose contents make no sense. `error` says why, and then what was done. */
bool database_set_aside(const char *path, struct error *error);
/* Describes the connection's last failure, and returns false. */
bool database_fail(sqlite3 *database, struct error *error);
