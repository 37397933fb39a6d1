/* Chooses the engine. A tree goes to the tree engine and anything else to the general one. In
 * between are small trees with hosts on spines or cables within a level, where paths other than up
 * and down may be worth having: there both engines run, and the score decides. */
#pragma once

#include "routing/graph/engine.h"

/* Routes with the engine that suits the graph best, and returns it. */
const struct engine *route_automatically(const struct graph *graph,
					 const struct routing_options *options,
					 struct error *reason);
