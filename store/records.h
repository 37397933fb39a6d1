/* Everything that a manager remembers, as text by section and key, in memory.
 *
 * Only a section's owner knows what its records mean, and it goes through store/section.h. The
 * database and the replication to standby managers watch the text change. Loop thread only. */
#pragma once

#include "base/util.h"

struct section;

/* `value` is NULL for a record that was deleted. */
typedef void record_fn(void *context, const char *section, const char *key, const char *value);

struct records *records_create(void);
void records_destroy(struct records *records);

/* A draft reads as `base` with its own changes made, and leaves `base` alone until it is
 * committed. What it is told counts as a change even if the base has that already, since another
 * manager may have something else. It is destroyed like any records, before its base. */
struct records *records_draft(struct records *base);
void records_commit(struct records *draft);
/* Visits a draft's own changes. */
void records_each_change(const struct records *draft, record_fn *visit, void *context);
/* Whether it has one for that record. */
bool records_hides(const struct records *draft, const char *section, const char *key);
/* Drops them. */
void records_clear(struct records *draft);

/* Makes a section known, for the two functions below. */
void records_declare(struct records *records, const struct section *section);
/* The section that such a record belongs to, or NULL. */
const struct section *records_section(const struct records *records, const char *section,
				      const char *key);
/* One that is not known, as from a newer master, is handed on unless its name says otherwise. */
bool records_replicates(const struct records *records, const char *section, const char *key);

/* Copies the texts, which are UTF-8. Both return whether that changed anything. */
bool records_put(struct records *records, const char *section, const char *key, const char *value);
bool records_delete(struct records *records, const char *section, const char *key);
/* A record_fn that puts into a struct records, or deletes given no value. */
void records_change(void *records, const char *section, const char *key, const char *value);
/* NULL if there is none. Valid until that record changes. */
const char *records_get(const struct records *records, const char *section, const char *key);

/* Visits one section, or all given NULL, in a repeatable order. `visit` may delete records. */
void records_each(struct records *records, const char *section, record_fn *visit, void *context);
/* Calls `changed` after every later change. */
void records_watch(struct records *records, record_fn *changed, void *context);
void records_unwatch(struct records *records, const void *context);
/* True the first time that it is called for a section, so that damage is logged once. */
bool records_note_damage(struct records *records, const char *section);

/* Whatever keeps the records on disk. `flush` calls `done` later, once every change so far is
 * durable or could not be made so. Given a draft of the records, it writes that ahead: `done` then
 * commits the draft if it is durable, and the disk has none of it if not. One draft is written at
 * a time. */
typedef void records_synced_fn(void *context, bool durable);
typedef void records_flush_fn(void *keeper, struct records *records, records_synced_fn *done,
			      void *context);
void records_set_keeper(struct records *records, records_flush_fn *flush, void *keeper);
/* Asks the keeper to flush. Without a keeper it calls `done` at once, with true. */
void records_sync(struct records *records, records_synced_fn *done, void *context);
/* Whether the keeper may write a draft to the space that it has set aside, if it has no other. */
void records_allow_reserve(struct records *draft, bool allowed);
bool records_may_use_reserve(const struct records *draft);
