/* How near to the wanted tables the fabric can safely get while some of it does not answer.
 *
 * A silent switch goes on forwarding by its old entries. Another switch takes its new entry only if
 * packets then still arrive; otherwise the two could pass them back and forth until it recovers.
 * Unseen hosts get routes like any others where that is possible. What could still form a credit
 * loop is withdrawn (fence.c). */
#pragma once

#include "routing/repair/fence.h"
#include "routing/repair/turns.h"

struct attainable {
	struct tables
		*tables; /* for the caller to release; NULL if the wanted can be had in full */
	bool waits;	 /* for a silent switch */
	struct fencing fencing;
};

/* `turns` is sorted and holds those of the wanted routes, or is NULL. If the wanted tables can be
 * had, it gains the turns of unseen traffic. */
struct attainable attainable_tables(struct unseen *unseen, const struct tables *wanted,
				    struct turns *turns, bool allows_loops);
