/* The turns that the packets for one LID can take, from given switches on.
 *
 * While tables are being written, a switch may hold its old entry or its new one, and a packet may
 * meet any mixture of the two. So the walk follows both, and every port of an entry in doubt. It
 * counts the turns of packets that are dropped further on too, since those hold credit on their
 * way. */
#pragma once

#include "routing/repair/turns.h"
#include "routing/repair/unseen.h"

/* One LID's entries. */
struct mixture {
	unsigned lid;
	const uint8_t *old, *new; /* the same, for tables that are not being written */
	size_t stride;		  /* from one switch's entry to the next's */
	/* By switch, the step in which it is written; NULL if each may hold either entry. */
	const uint16_t *steps;
	unsigned step;
};

struct reach {
	const struct graph *graph;
	const struct unseen *unseen; /* or NULL, to go by the graph alone */
	bool *reached;		     /* by switch */
	uint32_t *queue, count;
};

struct reach reach_create(struct arena *arena, const struct graph *graph,
			  const struct unseen *unseen);

/* These two say where the next walk starts. Senders include the entrances of unseen traffic. */
void reach_from(struct reach *reach, uint32_t at);
void reach_from_senders(struct reach *reach);

/* Walks, and admits each turn. Stops at the first that is refused, or where packets leave the known
 * fabric and may return. The caller commits or rolls back. */
bool reach_admit(struct reach *reach, const struct mixture *mixture, struct turns *turns);
/* The same for the packets in one channel alone, and the turns that they take at its end. */
bool reach_admit_after(struct reach *reach, const struct mixture *mixture, uint32_t channel,
		       struct turns *turns);

/* Walks from the senders for each LID that is set in `lids`, and adds the turns to an unsorted set.
 * False if packets leave that may return. */
bool reach_collect(struct reach *reach, const struct tables *tables, const bool *lids,
		   struct turns *turns);
