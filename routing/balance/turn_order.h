/* Every channel has a position, and a turn from one channel into the next is legal if it ascends.
 * Routes of legal turns cannot form a credit loop. Up/down is one such order, but only one.
 *
 * The turns of one spanning tree are always kept legal, so every destination has a legal route. */
#pragma once

#include "base/random.h"
#include "routing/updown/updown.h"

struct turn_order {
	const struct graph *graph;
	float *position;     /* by channel */
	bool *in_tree;	     /* by channel */
	uint32_t *to_parent; /* by switch: its channel in the tree, or NO_INDEX at the root */
};

/* A weight for each turn. */
struct turn_weights {
	float *weights;
	size_t *first; /* by channel, and one past the last: a row, by slot of the next channel */
};

struct turn_weights turn_weights_create(struct arena *arena, const struct graph *graph);

static inline float *turn_weight(const struct turn_weights *turns, const struct graph *graph,
				 uint32_t in, uint32_t out)
{
	return &turns->weights[turns->first[in] + out -
			       graph->first_channel[graph->channels[in].to]];
}

struct turn_order turn_order_create(struct arena *arena, const struct graph *graph,
				    const struct ranking *ranking);

static inline bool turn_is_legal(const struct turn_order *order, uint32_t in, uint32_t out)
{
	return order->position[in] < order->position[out];
}

/* Moves each channel in turn to where the least weight descends. */
void turn_order_improve(struct turn_order *order, const struct turn_weights *turns,
			struct random *random);

/* Fills in each switch's channel towards a destination, along the spanning tree. */
void turn_order_tree_route(const struct turn_order *order, uint32_t destination, uint32_t *next);
