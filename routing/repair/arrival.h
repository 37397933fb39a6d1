/* Where the packets for one LID end, from any switch. */
#pragma once

#include "routing/repair/unseen.h"

enum ending {
	ENDS_UNASKED,
	ENDS_WELL,   /* at its owner, who may be unseen; anywhere for a LID that nobody has */
	ENDS_UNSEEN, /* it may well arrive */
	ENDS_BADLY,
};

struct arrival {
	const struct unseen *unseen;
	unsigned lid;
	const uint8_t *entries;
	size_t stride;	  /* from one switch's entry to the next's */
	uint8_t *endings; /* by switch */
};

struct arrival arrival_create(struct arena *arena, const struct unseen *unseen);
/* An ending is remembered once it has been asked for, whatever becomes of the entries. */
void arrival_start(struct arrival *arrival, unsigned lid, const uint8_t *entries, size_t stride);
enum ending arrival_from(struct arrival *arrival, uint32_t at);

/* Counts the routes to a host that may carry traffic `before`, and surely end badly `after`. A
 * host whose link is not Active yet has no traffic to lose. */
uint64_t arrival_count_cut(struct arrival *before, struct arrival *after);
/* Whether a route from this switch may carry traffic now. */
bool arrival_is_in_use(struct arrival *arrival, uint32_t sender);
