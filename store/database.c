#include "store/database.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BUSY_MILLISECONDS = 5000 };

enum condition { SOUND, DAMAGED, UNREADABLE };

bool database_fail(sqlite3 *database, struct error *error)
{
	int code = sqlite3_errcode(database), cause = sqlite3_system_errno(database);
	bool from_system = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);

	return FAIL(error, "%s: %s", sqlite3_db_filename(database, "main"),
		    from_system ? strerror(cause) : sqlite3_errmsg(database));
}

static int keep_number(void *number, UNUSED int count, char **values, UNUSED char **names)
{
	*(long *)number = values[0] ? strtol(values[0], NULL, 10) : 0;
	return 0;
}

static bool query_number(sqlite3 *database, const char *sql, long *number)
{
	return sqlite3_exec(database, sql, keep_number, number, NULL) == SQLITE_OK;
}

static sqlite3 *connect_to(const char *path, int flags, struct error *error)
{
	sqlite3 *database;

	if (sqlite3_open_v2(path, &database, flags, NULL) != SQLITE_OK) {
		int cause = sqlite3_system_errno(database);

		error_set(error, "cannot open %s: %s", path,
			  cause ? strerror(cause) : sqlite3_errmsg(database));
		sqlite3_close(database);
		return NULL;
	}
	sqlite3_busy_timeout(database, BUSY_MILLISECONDS);
	/* Closing must not write to a newer release's file, whatever journal that keeps. */
	sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return database;
}

static enum condition condition_after_failure(sqlite3 *database, struct error *error)
{
	int code = sqlite3_errcode(database);

	database_fail(database, error);
	return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ? DAMAGED
										       : UNREADABLE;
}

static enum condition examine(sqlite3 *database, const struct database_format *format,
			      long *version, struct error *error)
{
	const char *path = sqlite3_db_filename(database, "main");
	long faults = 0, tables = 0;

	if (!query_number(database, "PRAGMA user_version", version))
		return condition_after_failure(database, error);
	if (*version > format->version) {
		error_set(
			error,
			"%s has format %ld, from a newer ibfm; this one knows format %u. Run that "
			"release, or put the copy %s.v%u in its place",
			path, *version, format->version, path, format->version);
		return UNREADABLE;
	}
	if (!query_number(database,
			  "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'",
			  &faults) ||
	    !query_number(database, "SELECT count(*) FROM sqlite_master", &tables) ||
	    (*version == format->version &&
	     sqlite3_exec(database, format->probe, NULL, NULL, NULL)))
		return condition_after_failure(database, error);
	if (faults || *version < 0 || (!*version && tables)) {
		error_set(error, "%s: %s", path,
			  faults ? "it fails SQLite's integrity check"
				 : "it was not written by ibfm");
		return DAMAGED;
	}
	return SOUND;
}

/* Its journal goes with it, or SQLite would play that back into the new file. */
bool database_set_aside(const char *path, struct error *error)
{
	static const char *const suffixes[] = { "-journal", "-wal", "-shm", "" };
	char *target = NULL;
	bool moved = false;

	for (long stamp = time(NULL); !target || !access(target, F_OK); stamp++) {
		free(target);
		target = xasprintf("%s.damaged-%ld", path, stamp);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
		char *from = xasprintf("%s%s", path, suffixes[i]);
		char *to = xasprintf("%s%s", target, suffixes[i]);

		moved = !rename(from, to);
		free(from);
		free(to);
	}
	if (moved)
		error_set(error, "a damaged database was set aside as %s (%s)", target,
			  error->text);
	else
		error_set(error, "cannot set a damaged database aside: %s (%s)", strerror(errno),
			  error->text);
	free(target);
	return moved;
}

static bool create_private(const char *path, int flags, struct error *error)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600), cause = errno;

	if (fd >= 0)
		return !close(fd);
	error_set(error, "cannot open %s: %s", path, strerror(cause));
	errno = cause;
	return false;
}

/* By the backup interface, since RHEL 8's SQLite has no VACUUM INTO. */
static bool keep_copy(sqlite3 *database, long version, struct error *error)
{
	SCRATCH char *path = xasprintf("%s.v%ld", sqlite3_db_filename(database, "main"), version);
	sqlite3 *copy = NULL;
	sqlite3_backup *backup = NULL;

	if (!create_private(path, O_TRUNC, error))
		return false;
	if (!sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL))
		backup = sqlite3_backup_init(copy, "main", database, "main");

	int status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
	sqlite3_backup_finish(backup);
	sqlite3_close(copy);
	if (status != SQLITE_DONE)
		error_set(error, "cannot write %s: %s", path, sqlite3_errstr(status));
	return status == SQLITE_DONE;
}

/* One transaction, so a kill leaves the file at the old version or at the new. */
static bool migrate(sqlite3 *database, const struct database_format *format, long version,
		    struct error *error)
{
	if (version == format->version)
		return true;
	if (version && !keep_copy(database, version, error))
		return false;

	SCRATCH char *finish = xasprintf("PRAGMA user_version = %u; COMMIT", format->version);
	int failure = sqlite3_exec(database, "BEGIN IMMEDIATE", NULL, NULL, NULL);
	for (; !failure && version < format->version; version++)
		failure = sqlite3_exec(database, format->migrations[version], NULL, NULL, NULL);
	if (!failure)
		failure = sqlite3_exec(database, finish, NULL, NULL, NULL);
	return !failure || database_fail(database, error);
}

static enum database_outcome open_if_sound(const char *path, const struct database_format *format,
					   sqlite3 **database, bool *damaged, struct error *error)
{
	enum database_outcome outcome = DATABASE_REFUSED;
	long version = 0;

	*database = NULL;
	*damaged = false;
	if (!create_private(path, 0, error))
		return errno == ENOSPC || errno == EDQUOT ? DATABASE_NO_SPACE : DATABASE_REFUSED;
	*database = connect_to(path, SQLITE_OPEN_READWRITE, error);
	if (!*database)
		return DATABASE_REFUSED;

	enum condition condition = examine(*database, format, &version, error);
	if (condition == SOUND) {
		/* A commit is the removal of the journal, which only EXTRA makes durable. */
		sqlite3_exec(*database, "PRAGMA synchronous = EXTRA", NULL, NULL, NULL);
		if (migrate(*database, format, version, error))
			return DATABASE_OPEN;
		outcome = version ? DATABASE_REFUSED : DATABASE_NO_SPACE;
	}
	*damaged = condition == DAMAGED;
	sqlite3_close(*database);
	*database = NULL;
	return outcome;
}

enum database_outcome database_open(const char *path, const struct database_format *format,
				    sqlite3 **database, struct error *error)
{
	bool damaged;
	enum database_outcome outcome = open_if_sound(path, format, database, &damaged, error);

	if (!damaged || !database_set_aside(path, error))
		return outcome;
	outcome = open_if_sound(path, format, database, &damaged, error);
	return outcome == DATABASE_OPEN ? DATABASE_REPLACED : outcome;
}

sqlite3 *database_inspect(const char *path, const struct database_format *format,
			  struct error *error)
{
	/* Writable if it may be, since a killed writer's journal must be played back first. */
	sqlite3 *database = connect_to(path, SQLITE_OPEN_READWRITE, error);
	long version;

	if (database && examine(database, format, &version, error) != SOUND) {
		sqlite3_close(database);
		return NULL;
	}
	return database;
}
