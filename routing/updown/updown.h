/* Up/down routing, which every engine builds on. Switches stand in a ranking in which each but the
 * first has a neighbour ahead of it. A route may climb towards the front and then descend, but
 * never climb again. Such routes join every pair of switches and cannot form a credit loop. */
#pragma once

#include "routing/graph/engine.h"

extern const struct engine updown_engine;

struct ranking {
	uint32_t *order; /* the switches, front first */
	uint32_t *rank;	 /* by switch: its place in `order` */
	/* By channel: its cable is one of the front's that stand outside the ranking. A route may
	 * begin or end with such a spur, whatever else it does, but never pass through on one. */
	bool *spur;
};

/* Keeps legal nearly every route that goes up and then down through the given levels, though a
 * tree has many top switches and a ranking has one front. That front is the pivot, a leaf. Spurs
 * keep more of those routes legal, and leave fewer cables to the others, which pass the pivot. */
struct ranking ranking_from_levels(struct arena *arena, const struct graph *graph,
				   const uint32_t *level, uint32_t pivot, bool with_spurs);
/* Tries some roots, or follows the operator's, for the ranking that spreads load best. */
struct ranking ranking_choose(struct arena *arena, const struct graph *graph);

/* The shortest legal ways from every switch to one. Any choice among them is a legal route. */
struct ways {
	uint32_t *order; /* the destination first, and every switch after those it may send to */
	uint32_t *first; /* by place in `order`, and one past the last: where its channels start */
	uint32_t *channels; /* that a switch may use */
	uint32_t *distance; /* by switch */
};

struct ways ways_create(struct arena *arena, const struct graph *graph);
void ways_find(struct ways *ways, const struct graph *graph, const struct ranking *ranking,
	       uint32_t destination);

/* Routes every LID. Each of a host's takes the least loaded of its ways. */
void updown_route(const struct graph *graph, const struct ranking *ranking);
/* Routes only the switches' own LIDs and the aggregation nodes. */
void updown_route_switches(const struct graph *graph, const struct ranking *ranking);
