/* The turns that the packets for one LID can take, from given switches on.
 *
 * While tables are being written, a switch may hold its old entry or its new one, and a packet may
 * meet any mixture of the two. So the walk follows both. It counts the turns of packets that are
 * dropped further on too, since those hold credit on their way. */
#pragma once

#include "routing/repair/turns.h"

/* One LID's entries. */
struct mixture {
	const uint8_t *old, *new; /* the same, for tables that are not being written */
	size_t stride;		  /* from one switch's entry to the next's */
	/* By switch, the step in which it is written; NULL if each may hold either entry. */
	const uint16_t *steps;
	unsigned step;
};

struct reach {
	const struct graph *graph;
	bool *reached; /* by switch */
	uint32_t *queue, count;
};

struct reach reach_create(struct arena *arena, const struct graph *graph);

/* These two say where the next walk starts. */
void reach_from(struct reach *reach, uint32_t at);
void reach_from_senders(struct reach *reach);

/* Walks, and admits each turn. Stops at the first that is refused, as all are if `turns` is NULL.
 */
bool reach_admit(struct reach *reach, const struct mixture *mixture, struct turns *turns);
