/* `auto`: the engines that fit a graph route it in turn, and the score picks one.
 *
 * Each bounds its own work by counting, never by the clock, so the winner is the same on every
 * machine. A regular tree needs no contest. */
#pragma once

#include "routing/graph/engine.h"
#include "routing/routing.h"

/* Leaves the winner's routes in the tables, and returns it. `contest` must be empty. */
const struct engine *contest_run(const struct graph *graph, const struct routing_options *options,
				 struct contest *contest, struct error *reason);
