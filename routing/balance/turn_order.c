#include "routing/balance/turn_order.h"

#include <math.h>

/* Weights are sums and differences of floats, so an unused turn is not exactly zero. */
#define NEGLIGIBLE 0.01f

struct turn_weights turn_weights_create(struct arena *arena, const struct graph *graph)
{
	struct turn_weights turns = { .first = ARENA_NEW(arena, size_t, graph->channel_count + 1) };

	for (uint32_t c = 0; c < graph->channel_count; c++) {
		const uint32_t *first = &graph->first_channel[graph->channels[c].to];

		turns.first[c + 1] = turns.first[c] + first[1] - first[0];
	}
	turns.weights = ARENA_NEW(arena, float, turns.first[graph->channel_count]);
	return turns;
}

static int by_position(const void *left, const void *right, void *position)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(((const float *)position)[a], ((const float *)position)[b]);

	return order ? order : COMPARE(a, b);
}

/* Makes the positions whole numbers again, so that there is room between any two. */
static void renumber(struct turn_order *order)
{
	uint32_t count = order->graph->channel_count, *channels = index_sequence(count);

	qsort_r(channels, count, sizeof(*channels), by_position, order->position);
	for (uint32_t place = 0; place < count; place++)
		order->position[channels[place]] = (float)place;
	free(channels);
}

struct turn_order turn_order_create(struct arena *arena, const struct graph *graph,
				    const struct ranking *ranking)
{
	struct turn_order order = {
		.graph = graph,
		.position = ARENA_NEW(arena, float, graph->channel_count),
		.in_tree = ARENA_NEW(arena, bool, graph->channel_count),
		.to_parent = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		uint32_t rank = ranking->rank[sw], foremost = rank, parent = NO_INDEX;

		FOR_EACH_CHANNEL (c, graph, sw) {
			uint32_t beyond = ranking->rank[graph->channels[c].to];

			order.position[c] = beyond < rank ? -(float)rank : (float)rank;
			if (ranking->spur[c]) {
				order.position[c] =
					(float)graph->switch_count * (rank ? 1.0f : -1.0f);
			} else if (beyond < foremost) {
				foremost = beyond;
				parent = c;
			}
		}
		order.to_parent[sw] = parent;
		if (parent != NO_INDEX)
			order.in_tree[parent] = order.in_tree[graph->channels[parent].reverse] =
				true;
	}
	return order;
}

void turn_order_tree_route(const struct turn_order *order, uint32_t destination, uint32_t *next)
{
	const struct graph *graph = order->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		next[sw] = order->to_parent[sw];
	for (uint32_t up = order->to_parent[destination]; up != NO_INDEX;
	     up = order->to_parent[graph->channels[up].to])
		next[graph->channels[up].to] = graph->channels[up].reverse;
	next[destination] = NO_INDEX;
}

/* A channel that traffic comes from or goes on to, and what passing its position changes. */
struct milestone {
	float position, change;
};

struct mover {
	struct milestone milestones[2 * MAX_PORTS + 1]; /* in order of position */
	unsigned count;
	float low, high; /* the spanning tree confines the channel to between these */
};

static void add_milestone(struct mover *mover, float position, float change)
{
	unsigned place = mover->count;

	if (fabsf(change) < NEGLIGIBLE)
		return;
	for (mover->count++; place && mover->milestones[place - 1].position > position; place--)
		mover->milestones[place] = mover->milestones[place - 1];
	mover->milestones[place] = (struct milestone){ position, change };
}

static void survey(const struct turn_order *order, const struct turn_weights *turns, uint32_t c,
		   struct mover *mover)
{
	const struct graph *graph = order->graph;
	const struct channel *channel = &graph->channels[c];

	mover->count = 0;
	mover->low = -1;
	mover->high = (float)graph->channel_count;
	FOR_EACH_CHANNEL (back, graph, channel->from) {
		uint32_t in = graph->channels[back].reverse;

		add_milestone(mover, order->position[in], -*turn_weight(turns, graph, in, c));
		if (order->in_tree[c] && order->in_tree[in] && back != c)
			mover->low = MAX(mover->low, order->position[in]);
	}
	FOR_EACH_CHANNEL (out, graph, channel->to) {
		add_milestone(mover, order->position[out], *turn_weight(turns, graph, c, out));
		if (order->in_tree[c] && order->in_tree[out] && out != channel->reverse)
			mover->high = MIN(mover->high, order->position[out]);
	}
	mover->milestones[mover->count].position = INFINITY;
}

/* Lands at random within the best gap, which lets the order drift where it costs nothing. */
static void move_channel(struct turn_order *order, const struct mover *mover, uint32_t c,
			 struct random *random)
{
	float descending = 0, least = INFINITY, start = mover->low;
	float fraction = 0.1f + 0.8f * (float)random_fraction(random);

	for (unsigned i = 0; i <= mover->count; i++) {
		float end = MIN(mover->milestones[i].position, mover->high);
		float position = start + (end - start) * fraction;

		if (descending < least && start < position && position < end) {
			least = descending;
			order->position[c] = position;
		}
		if (i < mover->count)
			descending += mover->milestones[i].change;
		start = MAX(start, end);
	}
}

void turn_order_improve(struct turn_order *order, const struct turn_weights *turns,
			struct random *random)
{
	struct mover mover;

	renumber(order);
	for (uint32_t c = 0; c < order->graph->channel_count; c++) {
		survey(order, turns, c, &mover);
		move_channel(order, &mover, c, random);
	}
}
