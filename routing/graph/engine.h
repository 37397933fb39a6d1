/* The interface of a unicast engine. */
#pragma once

#include "base/error.h"
#include "fabric/names.h"
#include "routing/graph/graph.h"

/* Fills in every LID of the graph at every switch of it, and says in `reason` what it found. If
 * the graph does not suit it, it says why and returns false. */
typedef bool engine_fn(const struct graph *graph, const struct routing_options *options,
		       struct error *reason);

struct engine {
	const char *name;
	engine_fn *route;
};
