/* Merging what another manager has decided into this one's records.
 *
 * Record by record, the newer wins. Where both changed a record, the value that grants less access
 * wins, and that is noted as a conflict until an operator settles it. What spans records is for
 * their owner to mend, before the merge is finished. */
#pragma once

#include "store/versions.h"

enum side { OURS, THEIRS };

struct merge {
	/* Ours are all records as they were. Theirs are what versions_since has sent. */
	struct records *sides[2];
	struct records *taken;	/* a draft of ours, with what is newer there */
	struct records *result; /* a draft of that, for what the merge itself decides */
	uint64_t now;		/* seconds from 1970 */
	unsigned news;		/* records that were new to us */
};

struct conflict {
	const char *section, *key; /* of the record that it is about */
	const char *text;
	uint64_t since;
};

extern const struct section conflicts_section;

void merge_begin(struct merge *merge, struct records *ours, struct records *theirs, uint64_t now);
/* Whether that side has changed the record with this key, unknown to the other. */
bool merge_is_new(const struct merge *merge, enum side side, const struct section *section,
		  const void *like);
/* Takes their record with that key after all, as the same change. */
void merge_take(struct merge *merge, const struct section *section, const void *like);
void merge_report(struct merge *merge, const struct section *section, const void *like,
		  const char *format, ...) PRINTF_LIKE(4, 5);
/* Commits it all to `ours`, with versions. */
void merge_finish(struct merge *merge, struct versions *versions);
