/* Versions of what operators have decided, so that managers that were apart can tell what is newer.
 *
 * Each term of a master is a writer with a random name. Each change to a record of a versioned
 * section, a deletion too, gets the writer's name and its next counter, which
 * starts above all that it knows of. The records also list each writer with its last counter, so a
 * manager knows exactly which changes it has seen. A change that one has seen and the other has not
 * is newer. Two that neither has seen of the other were made side by side; store/merge.h settles
 * those.
 *
 * Versions are ordinary records, written in the same transaction as what they describe. A record
 * without one is from release 0.1.0, and counts as the one change of a writer that all share. */
#pragma once

#include "store/section.h"

struct version {
	uint64_t writer, counter; /* both 0 for none */
};

struct versions {
	struct records *records;
	uint64_t writer, first, counter;
	bool paused;	    /* changes that are made now bring their versions with them */
	uint64_t issued;    /* how many versions this process has given out */
	uint64_t next_look; /* for deletions to forget, once that many have been */
};

extern const struct section versions_section, writers_section, forgotten_section;

/* From then on it gives a version to each change that is made to `records` directly. */
void versions_init(struct versions *versions, struct records *records);
/* Call this at the start, and whenever the role changes. */
void versions_begin_term(struct versions *versions, uint64_t name);
/* Adds a version for each change in a draft that has none. */
void versions_issue(struct versions *versions, struct records *draft);
/* Commits such a draft to the records, and forgets the oldest deletions if there are too many. */
void versions_commit(struct versions *versions, struct records *draft);

bool record_is_versioned(const struct records *records, const char *section, const char *key);
/* Such a record, or one that tells of versions. These are only true all together. */
bool record_bears_on_versions(const struct records *records, const char *section, const char *key);
struct version version_of(struct records *records, const char *section, const char *key);
void version_set(struct records *records, const char *section, const char *key,
		 struct version version);
bool version_is_known(struct records *records, struct version version);
/* Visits each record that has a version; its value is NULL if it was deleted. */
void versions_each(struct records *records, record_fn *visit, void *context);

/* The counter above which lie all changes that `other` has seen and `records` has not; or
 * NOTHING_NEW. Of `other`, only the writers are needed. */
#define NOTHING_NEW UINT64_MAX
uint64_t versions_lacking(struct records *records, struct records *other);
/* Equal for two managers that have seen the same. */
uint64_t versions_digest(struct records *records);
/* Visits the writers, and every record and version above that counter. If deletions above it have
 * been forgotten, that is all of them, along with the record of forgotten_section. */
void versions_since(struct records *records, uint64_t counter, record_fn *visit, void *context);
/* Notes in a draft that all has been seen which `other` has. */
void versions_join(struct records *draft, struct records *other);
