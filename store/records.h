/* Everything that a manager remembers, as text records by section and key, in memory.
 *
 * Each part of the manager keeps its own sections here and nowhere else. The database and the
 * replication to standby managers watch the changes, so neither needs to know what a record means.
 * Section names and the form of their values are a stored format. Loop thread only. */
#pragma once

#include "base/json.h"

/* `value` is NULL for a record that was deleted. */
typedef void record_fn(void *context, const char *section, const char *key, const char *value);

struct records *records_create(void);
void records_destroy(struct records *records);

/* Copies the texts, which are UTF-8. Putting the value that is there already does nothing. */
void records_put(struct records *records, const char *section, const char *key, const char *value);
void records_delete(struct records *records, const char *section, const char *key);
/* A record_fn that puts into a struct records, or deletes given no value. */
void records_change(void *records, const char *section, const char *key, const char *value);
/* NULL if there is none. Valid until that record changes. */
const char *records_get(const struct records *records, const char *section, const char *key);

/* The same for a value in JSON, which the first takes over. The second gives NULL or a new one. */
void records_put_json(struct records *records, const char *section, const char *key, json_t *value);
json_t *records_get_json(const struct records *records, const char *section, const char *key);

/* Visits one section, or all given NULL, in a repeatable order. `visit` may delete records. */
void records_each(struct records *records, const char *section, record_fn *visit, void *context);
/* Calls `changed` after every later change. */
void records_watch(struct records *records, record_fn *changed, void *context);
void records_unwatch(struct records *records, const void *context);

/* Whatever keeps the records on disk. `flush` calls `done` later, once every change so far is
 * durable or could not be made so. */
typedef void records_synced_fn(void *context, bool durable);
typedef void records_flush_fn(void *keeper, records_synced_fn *done, void *context);
void records_set_keeper(struct records *records, records_flush_fn *flush, void *keeper);
/* Asks the keeper to flush. Without a keeper it calls `done` at once, with true. */
void records_sync(struct records *records, records_synced_fn *done, void *context);
