#include "routing/balance/balance.h"

#include "routing/balance/shifts.h"

#include <math.h>
#include <string.h>

#define IDLE_FLOW 0.0625f /* from a switch without hosts, so that its route is sensible too */
#define SHIFT_REACH 0.5f  /* about the most that a flow gains in shifts by one choice */

enum { JITTER_STARTS = 1024 };

static float mean_host_rate(const struct graph *graph)
{
	uint32_t count = graph_loaded_hosts(graph);
	double sum = 0;

	for (uint32_t rank = 0; rank < count; rank++)
		sum += graph->hosts.items[rank].rate;
	return count ? (float)(sum / count) : 1;
}

void balancer_init(struct balancer *balancer, struct arena *arena, const struct turn_order *order,
		   const struct tariff *tariff, uint32_t destinations)
{
	const struct graph *graph = order->graph;
	float line_rate = mean_host_rate(graph);

	*balancer = (struct balancer){
		.graph = graph,
		.order = order,
		.tariff = *tariff,
		.descent_price = FORBIDDEN,
		.load = ARENA_NEW(arena, float, graph->channel_count),
		.turns = turn_weights_create(arena, graph),
		.pair_cost = ARENA_NEW(arena, float, graph->channel_count),
		.toll = ARENA_NEW(arena, float, graph->channel_count),
		.next = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.sorted = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.children = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.flow = ARENA_NEW(arena, float, graph->switch_count),
		.onward = ARENA_NEW(arena, struct onward, graph->switch_count),
		.jitter = ARENA_NEW(arena, float, JITTER_STARTS + MAX_PORTS),
	};
	for (unsigned i = 0; i < JITTER_STARTS + MAX_PORTS; i++)
		balancer->jitter[i] = (float)random_fraction(&balancer->random);
	for (uint32_t c = 0; c < graph->channel_count; c++) {
		float slowness = line_rate / graph->channels[c].rate;

		balancer->pair_cost[c] = slowness / (float)MAX(destinations, 1);
		balancer->toll[c] = tariff->toll + MAX(slowness - 1, 0);
	}
}

/* Peels switches off from the far ends, adding up their flows. */
void balancer_adopt(struct balancer *balancer)
{
	const struct graph *graph = balancer->graph;
	const uint32_t *next = balancer->next;
	uint32_t *children = balancer->children, count = graph->switch_count, unsorted = count;

	memset(children, 0, count * sizeof(*children));
	for (uint32_t sw = 0; sw < count; sw++) {
		balancer->flow[sw] = graph->job_hosts[sw] ? (float)graph->job_hosts[sw] : IDLE_FLOW;
		if (next[sw] != NO_INDEX)
			children[graph->channels[next[sw]].to]++;
	}
	for (uint32_t sw = 0; sw < count; sw++) {
		balancer->sorted[unsorted - 1] = sw;
		unsorted -= !children[sw];
	}
	for (uint32_t place = count; --place;) {
		uint32_t sw = balancer->sorted[place], parent = graph->channels[next[sw]].to;

		balancer->flow[parent] += balancer->flow[sw];
		balancer->sorted[MAX(unsorted, 1) - 1] = parent;
		unsorted -= !--children[parent];
	}
}

void balancer_read(struct balancer *balancer, uint32_t destination, unsigned lid)
{
	for (uint32_t sw = 0; sw < balancer->graph->switch_count; sw++)
		balancer->next[sw] = graph_next(balancer->graph, sw, lid);
	balancer->next[destination] = NO_INDEX;
	balancer_adopt(balancer);
}

void balancer_load(struct balancer *balancer, float hosts)
{
	const struct graph *graph = balancer->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		uint32_t c = balancer->next[sw];

		if (c == NO_INDEX)
			continue;

		uint32_t onward = balancer->next[graph->channels[c].to];
		balancer->load[c] += hosts * balancer->flow[sw];
		if (onward != NO_INDEX)
			*turn_weight(&balancer->turns, graph, c, onward) +=
				hosts * balancer->flow[sw];
	}
}

/* For one flow, from entering the channel to the destination. It has no branch to mispredict. */
static inline float cost_by(const struct balancer *balancer, uint32_t c)
{
	const struct onward *onward = &balancer->onward[balancer->graph->channels[c].to];
	const float prices[] = { 0, balancer->descent_price };
	float met = balancer->turns.weights[balancer->turns.first[c] + onward->slot];

	return balancer->load[c] * balancer->pair_cost[c] + balancer->toll[c] + onward->cost +
	       prices[balancer->order->position[c] >= onward->position] - met * onward->discount;
}

static inline void note_onward(struct balancer *balancer, uint32_t sw)
{
	uint32_t c = balancer->next[sw];

	balancer->onward[sw] = (struct onward){
		.cost = cost_by(balancer, c),
		.position = balancer->order->position[c],
		.discount = balancer->tariff.already_met * balancer->pair_cost[c],
		.slot = c - balancer->graph->first_channel[sw],
	};
}

static bool leads_through(const struct balancer *balancer, uint32_t c, uint32_t sw)
{
	const struct channel *channels = balancer->graph->channels;

	for (; c != NO_INDEX; c = balancer->next[channels[c].to])
		if (channels[c].to == sw)
			return true;
	return false;
}

static void add_flow(struct balancer *balancer, uint32_t c, float flow)
{
	const struct channel *channels = balancer->graph->channels;

	for (; c != NO_INDEX; c = balancer->next[channels[c].to])
		balancer->flow[channels[c].to] += flow;
}

/* What each of the switch's channels would cost, by slot, for each flow through the switch. */
static void price_channels(const struct balancer *balancer, uint32_t sw, float *restrict costs)
{
	const struct graph *graph = balancer->graph;
	uint32_t first = graph->first_channel[sw], count = graph->first_channel[sw + 1] - first;
	uint32_t feeders[MAX_PORTS], feeder_count = 0;

	for (uint32_t slot = 0; slot < count; slot++) {
		const struct channel *channel = &graph->channels[first + slot];

		costs[slot] = cost_by(balancer, first + slot);
		feeders[feeder_count] = channel->reverse;
		feeder_count += balancer->next[channel->to] == channel->reverse;
	}
	for (uint32_t i = 0; i < feeder_count; i++) {
		uint32_t in = feeders[i];
		float share = balancer->flow[graph->channels[in].from] / balancer->flow[sw];
		const float prices[] = { 0, share * balancer->descent_price };
		const float *met = &balancer->turns.weights[balancer->turns.first[in]];
		const float *position = balancer->order->position;

		for (uint32_t slot = 0; slot < count; slot++)
			costs[slot] += prices[position[in] >= position[first + slot]] -
				       share * balancer->tariff.already_met * met[slot] *
					       balancer->pair_cost[first + slot];
		costs[graph->channels[in].reverse - first] = INFINITY;
	}
}

/* Weighing is dear, so it is only for channels that could make up for their greater cost. */
static void price_shifts(struct balancer *balancer, uint32_t sw, float *costs)
{
	const struct graph *graph = balancer->graph;
	uint32_t first = graph->first_channel[sw], present = balancer->next[sw];
	uint32_t rivals[MAX_PORTS], count = 0;
	float limit = costs[present - first] + SHIFT_REACH * balancer->shift_weight;

	FOR_EACH_CHANNEL (c, graph, sw)
		if (c != present && costs[c - first] <= limit && !leads_through(balancer, c, sw))
			rivals[count++] = c;
		else if (c != present)
			costs[c - first] = INFINITY;
	if (!count)
		return;

	shifts_gather_senders(balancer->shifts, balancer->next, sw);
	costs[present - first] += balancer->shift_weight *
				  shifts_loss(balancer->shifts, balancer->next, present, INFINITY);

	float least = costs[present - first] - balancer->tariff.inertia;
	for (uint32_t i = 0; i < count; i++) {
		float *cost = &costs[rivals[i] - first];

		if (*cost < least)
			*cost += balancer->shift_weight *
				 shifts_loss(balancer->shifts, balancer->next, rivals[i],
					     (least - *cost) / balancer->shift_weight);
		least = MIN(least, *cost);
	}
}

static uint32_t cheapest_slot(const float *costs, uint32_t count)
{
	uint32_t slot = 0;
	float least = costs[0];

	for (uint32_t i = 1; i < count; i++) {
		slot = costs[i] < least ? i : slot;
		least = MIN(costs[i], least);
	}
	return slot;
}

static void choose_channel(struct balancer *balancer, uint32_t sw)
{
	uint32_t first = balancer->graph->first_channel[sw], present = balancer->next[sw], best;
	uint32_t count = balancer->graph->first_channel[sw + 1] - first;
	float *costs = balancer->costs;

	price_channels(balancer, sw, costs);
	if (balancer->shifts && balancer->flow[sw] >= 1)
		price_shifts(balancer, sw, costs);
	if (balancer->noise > 0) {
		uint32_t start = random_below(&balancer->random, JITTER_STARTS);

		for (uint32_t slot = 0; slot < count; slot++)
			costs[slot] += balancer->noise * balancer->jitter[start + slot];
	}
	costs[present - first] -= balancer->tariff.inertia;
	while (best = first + cheapest_slot(costs, count),
	       costs[best - first] < costs[present - first]) {
		if (!leads_through(balancer, best, sw)) {
			add_flow(balancer, present, -balancer->flow[sw]);
			add_flow(balancer, best, balancer->flow[sw]);
			balancer->next[sw] = best;
			balancer->saved +=
				balancer->flow[sw] * (costs[present - first] - costs[best - first] +
						      balancer->tariff.inertia);
			return;
		}
		costs[best - first] = INFINITY;
	}
}

void balancer_improve(struct balancer *balancer)
{
	uint32_t count = balancer->graph->switch_count;
	const uint32_t *sorted = balancer->sorted;

	balancer->onward[sorted[0]] = (struct onward){ .position = INFINITY };
	for (uint32_t i = 1; i < count; i++)
		note_onward(balancer, sorted[i]);
	for (uint32_t i = 1; i < count; i++) {
		choose_channel(balancer, sorted[i]);
		note_onward(balancer, sorted[i]);
	}
}

/* Moving a switch onto the tree may spoil the turns into it, so this goes on until none is left.
 * At worst the whole route ends up on the tree. */
bool balancer_legalise(struct balancer *balancer)
{
	const struct graph *graph = balancer->graph;
	uint32_t *next = balancer->next, *by_tree = balancer->children;
	bool ever_moved = false;

	turn_order_tree_route(balancer->order, balancer->sorted[0], by_tree);
	for (bool moved = true; moved; ever_moved |= moved) {
		moved = false;
		for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
			uint32_t onward = next[sw] == NO_INDEX ? NO_INDEX
							       : next[graph->channels[next[sw]].to];

			if (onward == NO_INDEX || turn_is_legal(balancer->order, next[sw], onward))
				continue;
			for (uint32_t at = sw; by_tree[at] != NO_INDEX;
			     at = graph->channels[by_tree[at]].to)
				next[at] = by_tree[at];
			moved = true;
		}
	}
	balancer_adopt(balancer);
	return ever_moved;
}

void balancer_step(struct balancer *balancer, const struct host *host, unsigned lid, float hosts)
{
	balancer_read(balancer, host->sw, lid);
	balancer_load(balancer, -hosts);
	balancer_improve(balancer);
	balancer_load(balancer, hosts);
	graph_write_route(balancer->graph, host, lid, balancer->next);
}
