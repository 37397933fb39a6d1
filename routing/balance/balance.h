/* Improves routes that are in the tables, one destination at a time.
 *
 * The destination's traffic is taken off the channels. Then each switch, for all that flows
 * through it, picks the channel with the cheapest path, and the traffic is put back. A channel
 * costs the flows that one would meet on it in a random permutation, over its rate. Flows that one
 * has already met on the channel before count only in part: they do no new harm. */
#pragma once

#include "routing/balance/turn_order.h"

#include <math.h>

struct shifts;

/* What joining the route at a switch costs, packed for the innermost loop. */
struct onward {
	float cost;	/* from the switch to the destination */
	float position; /* of its channel */
	float discount; /* for each pair that makes the same turn into that */
	uint32_t slot;
};

/* What a route costs beside the flows that it meets, and in their units. */
struct tariff {
	float toll;	   /* on every hop: it keeps routes from wandering over idle channels */
	float already_met; /* the discount for flows that share the channel before */
	float inertia;	   /* a smaller saving moves no route */
};

/* For routes that have no pattern worth keeping. */
#define PLAIN_TARIFF                                                \
	{                                                           \
		.toll = 0.5f, .already_met = 0.6f, .inertia = 1e-4f \
	}

struct balancer {
	const struct graph *graph;
	const struct turn_order *order;
	struct tariff tariff;

	/* Settings, which may change between steps. Costs are in flows met. */
	float descent_price; /* of an illegal turn; FORBIDDEN at first */
	float noise;
	struct shifts *shifts; /* if set, what a choice gains in shifts counts too */
	float shift_weight;

	float *load; /* by channel: pairs of hosts */
	struct turn_weights turns;
	float *pair_cost; /* by channel: what each of those costs */
	float *toll;	  /* by channel: what it costs when empty */
	double saved;	  /* by all choices so far, for all their flows */
	struct random random;
	float *jitter; /* random fractions, drawn once since the noise needs so many */

	/* The route in hand, by switch. */
	uint32_t *next;	  /* NO_INDEX at the destination */
	uint32_t *sorted; /* the switches, each after the one that it sends to */
	uint32_t *children;
	float *flow;
	struct onward *onward;

	float costs[MAX_PORTS]; /* by slot, at the switch that is choosing */
};

#define FORBIDDEN INFINITY

/* How many steps the graph can afford out of so much work, counted in channels looked at. */
static inline double affordable_steps(const struct graph *graph, double work)
{
	enum { WORK_PER_SWITCH = 12 };

	return work * graph->effort /
	       (graph->channel_count + WORK_PER_SWITCH * graph->switch_count);
}

/* `destinations` is how many hosts will be loaded. */
void balancer_init(struct balancer *balancer, struct arena *arena, const struct turn_order *order,
		   const struct tariff *tariff, uint32_t destinations);

/* Takes a route from the tables in hand. */
void balancer_read(struct balancer *balancer, uint32_t destination, unsigned lid);
/* The same for one that the caller has put in `next`. */
void balancer_adopt(struct balancer *balancer);
/* Adds the traffic of `hosts` destinations along the route in hand; negative to take it off. */
void balancer_load(struct balancer *balancer, float hosts);
/* Lets every switch choose anew. */
void balancer_improve(struct balancer *balancer);
/* Makes every turn legal, by moving as few switches as it takes onto the spanning tree. Returns
 * whether it moved any. */
bool balancer_legalise(struct balancer *balancer);

/* All of the above for a route that is loaded: read, unload, improve, load and write back. */
void balancer_step(struct balancer *balancer, const struct host *host, unsigned lid, float hosts);
