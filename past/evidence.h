/* What happened on the paths of a replay. */
#pragma once

#include "past/queries.h"
#include "past/replay.h"

/* Beside those of incidents. */
enum { CLUE_SLOW = 128, CLUE_MISSING, CLUE_CONGESTED, CLUE_UNREAD };

struct clue {
	uint8_t what;
	uint32_t port, peer;
	const struct spell *spell;
	usec_t first, last;
	uint64_t amount; /* for congestion: the percent of the time that it waited, at worst */
	int64_t frame;	 /* that had that, and its time */
	usec_t worst_since, worst_at;
	enum log_level severity;
	double weight;
};

struct gap {
	usec_t since, until;
};

struct evidence {
	const struct why_query *query;
	struct replay replay;
	VEC(struct clue) clues;
	struct map by_place;
	VEC(struct gap) gaps; /* that no frame covers */
	usec_t read_until;    /* the end of the last frame, or 0 */
};

void evidence_gather(struct evidence *evidence);
void evidence_free(struct evidence *evidence);
/* The clue of that kind at a port, or NULL. */
const struct clue *evidence_find(const struct evidence *evidence, unsigned what, uint32_t port);

/* Follows a jam to its end, and back to the hosts that fed it. Adds "cause" to the finding, and
 * returns the same in words. */
struct error jam_explain(const struct evidence *evidence, const struct clue *clue, json_t *finding);
