/* The interface of a unicast engine. */
#pragma once

#include "fabric/names.h"
#include "routing/graph.h"

/* Fills in every LID of the graph at every switch of it, and says in `reason` what it found. If
 * the graph does not suit it, it says why and returns false. */
typedef bool engine_fn(const struct graph *graph, const struct routing_options *options,
		       struct error *reason);

struct engine {
	const char *name;
	engine_fn *route;
};

extern const struct engine tree_engine, general_engine, updown_engine;

/* Routes with the engine that suits the graph best, and returns it. */
const struct engine *route_automatically(const struct graph *graph,
					 const struct routing_options *options,
					 struct error *reason);

static inline void report_progress(const struct routing_options *options, const char *phase,
				   double fraction)
{
	if (options->progress)
		options->progress(options->progress_context, phase, fraction);
}
