/* Routing a fabric that already holds tables: keep every route that can stay. */
#pragma once

#include "fabric/subnet.h"
#include "routing/routing.h"

/* What one update leaves for the next, such as the balanced routes to return to. Immutable. */
struct routing_memory;
struct groundwork;
struct graph;
struct survey;

struct reroute_input {
	const struct fabric *fabric; /* with the LIDs to route */
	const struct routing_options *options;
	/* What the switches hold: the last plan, or tables read from them, whoever wrote those.
	 * NULL on a cold fabric. A switch that it lacks, or whose epoch differs, is blank. */
	const struct subnet *previous;
	const struct routing_memory
		*memory;   /* of the last plan, even if cut short; NULL to adopt */
	bool from_scratch; /* asked for: a rebalance or a new routing policy */
	/* Move no working route for the sake of balance. The next update without it catches up. */
	bool repair_only;
	/* When adopting, give idle cables their share at once, in place of the next update. */
	bool looks_ahead;
	/* Proved tables for this fabric, to be installed in place of any routing; or NULL. */
	struct tables *fixed;
	struct groundwork *groundwork; /* for `previous`, or else ignored; may be NULL */
	bool thorough;		       /* take no shortcut, as a check of those */
};

struct write_order {
	table_write_vec writes;
	uint64_t entries_moved;
	uint64_t gap;	  /* routes in use that are withdrawn for a moment */
	uint64_t cut;	  /* and those that are, until all of the fabric answers */
	uint64_t fenced;  /* entries that are withdrawn so long, in use or not */
	bool waits;	  /* some routes do, for a silent switch */
	bool stops_short; /* of the wanted tables: the blocks that do are marked as withheld */
};

struct reroute {
	struct routing routing;
	struct routing_memory *memory;
	struct write_order order; /* from `previous` */
	bool proved_in_part;	  /* only where the tables differ from the previous */
	bool is_fresh;		  /* the tables owe nothing to the installed ones */
	bool restored;		  /* they have started from the home's routes */
	char note[512]; /* for the log, if not empty: why all was rerouted, and the like */
};

/* Succeeds only with proved tables. */
bool routing_update(const struct reroute_input *input, struct reroute *reroute,
		    struct error *error);
/* Whether a cable waits for its share of the routes, which it gets from the next update that may do
 * more than repair. */
bool reroute_owes_balance(const struct reroute *reroute);
/* The loads and turns of its tables. There may be more turns than are in use. */
void reroute_survey(const struct reroute *reroute, const struct graph *graph,
		    struct survey *survey);
struct home *reroute_home(const struct reroute *reroute);
/* Takes over a reference. */
void reroute_set_home(struct reroute *reroute, struct home *home);
/* Goes on from the reroute's tables towards `goal`, as far as that is proved and drops no packet.
 * The survey is the goal's, and may have more turns. */
void reroute_go_on(const struct reroute_input *input, struct reroute *reroute,
		   struct survey *survey, struct tables *goal);
void reroute_free(struct reroute *reroute);
