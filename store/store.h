/* Keeps a manager's records in the state directory, as state.db.
 *
 * Changes are gathered for a moment and written on a worker, each batch in one transaction, so a
 * kill leaves the records as they were at some earlier time. When a write fails, managing goes on:
 * the failure is reported, and everything is written afresh once that works again. Meanwhile a
 * revocation goes to the reserve (store/reserve.h). */
#pragma once

#include "base/error.h"
#include "base/workers.h"
#include "store/records.h"

/* Locks the directory, making it if need be, and adds what it holds to `records`. NULL if the
 * directory is in use or unusable, or its database is from a newer release. */
struct store *store_open(const char *directory, struct records *records, struct clock *clock,
			 struct workers *workers, struct error *error);
/* Starts to write what has changed, without waiting for more. */
void store_flush(struct store *store);
/* Writes what is left and unlocks. No job of its own may be left with the workers. Returns whether
 * everything is on disk. */
bool store_close(struct store *store);

/* Why the last write failed, or NULL if it did not. */
const char *store_failure(const struct store *store);
/* What became of a damaged database, or NULL if there was none. */
const char *store_damage(const struct store *store);

/* Reads a state directory, whether or not a daemon is using it. */
bool store_read(const char *directory, struct records *records, struct error *error);
