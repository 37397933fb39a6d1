/* `auto`: the engines that fit a graph route it in turn, and the score picks one.
 *
 * Each bounds its own work by counting, never by the clock, so the winner is the same on every
 * machine. A regular tree needs no contest. */
#pragma once

#include "routing/graph/engine.h"

enum { MAX_CANDIDATES = 3 };

struct candidate {
	const char *engine; /* a constant */
	double random_throughput, shift_throughput;
};

/* What was compared, in the order of trying. It is empty if only one engine ran. */
struct contest {
	struct candidate candidates[MAX_CANDIDATES];
	unsigned count;
};

/* Leaves the winner's routes in the tables, and returns it. `contest` must be empty. */
const struct engine *contest_run(const struct graph *graph, const struct routing_options *options,
				 struct contest *contest, struct error *reason);
