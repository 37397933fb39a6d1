/* For each LID, every broken switch first gets the cheapest way to the intact ones. Then the
 * senders take their turn: each looks again at the loads that those before it have added, has its
 * route admitted, and pins it. Only if that route is refused does detour.c search for another. */
#include "routing/repair/mend.h"

#include "routing/repair/mender.h"

#include <math.h>
#include <string.h>

enum { LONGEST_IDLE_ROUTE = 12 };

static uint32_t next_switch(const struct mender *mender, uint32_t at)
{
	return mender->graph->channels[mender->column.egress[at]].to;
}

static bool is_open(const struct mender *mender, const struct channel *channel)
{
	return graph_is_open(mender->graph, channel, mender->column.destination);
}

static bool is_spare_gap(const struct mender *mender, uint32_t at)
{
	const struct graph *graph = mender->graph;

	return mender->keeps_gaps && mender->keeps_gaps[at] && mender->entries[at] == NO_ROUTE &&
	       !graph->is_sender[at] && at != graph->destinations[graph->manager_lid].last_switch;
}

/* Pins what the survey has counted, and finds what else is intact. */
static void classify(struct mender *mender, uint16_t lid)
{
	const struct graph *graph = mender->graph;
	struct column *column = &mender->column;

	column_start(column, lid, mender->entries, 1);
	memset(mender->pinned, false, graph->switch_count);
	for (uint32_t i = 0; i < mender->sender_count; i++)
		if (survey_counts(mender->survey, mender->senders[i], lid))
			column_follow(column, mender->senders[i]);
	for (uint32_t i = 0; i < column->intact_count; i++)
		mender->pinned[column->intact[i]] = true;
	mender->broken.count = 0;
	for (uint32_t i = 0; i < mender->switch_count; i++) {
		uint32_t at = mender->switches[i];

		mender->cost[at] = INFINITY;
		if (column->fate[at] == FATE_INTACT || column_follow(column, at))
			continue;
		column->egress[at] = NO_INDEX;
		VEC_PUSH(&mender->broken, at);
	}
	mender->cost[column->intact[0]] = 0;
}

/* Few of the intact switches border on a broken one, so their costs are worked out on demand. */
static double cost_from_intact(struct mender *mender, uint32_t at)
{
	if (isinf(mender->cost[at]))
		mender->cost[at] = mender_price(mender, mender->column.egress[at]) +
				   cost_from_intact(mender, next_switch(mender, at));
	return mender->cost[at];
}

/* Lets a broken switch send into a channel, if that is the cheapest that it has seen. */
static void consider(struct mender *mender, uint32_t index)
{
	const struct channel *channel = &mender->graph->channels[index];

	if (mender->cost[channel->to] >= mender->cost[channel->from] || !is_open(mender, channel))
		return;

	double cost = mender->cost[channel->to] + mender_price(mender, index);
	if (cost < mender->cost[channel->from]) {
		mender->cost[channel->from] = cost;
		mender->column.egress[channel->from] = index;
		mender_offer(mender, (struct offer){ cost, index });
	}
}

static void consider_intact_neighbours(struct mender *mender, uint32_t at)
{
	FOR_EACH_LINK (channel, mender->graph, at) {
		if (mender->column.fate[channel->to] != FATE_INTACT)
			continue;
		cost_from_intact(mender, channel->to);
		consider(mender, channel - mender->graph->channels);
	}
}

/* Routes to a switch carry no load to spread. Where one breaks next to an intact switch, that one
 * entry mends it for all who came that way. */
static void bridge_breaks(struct mender *mender)
{
	const struct graph *graph = mender->graph;

	VEC_FOREACH (at, &mender->broken) {
		uint32_t egress = graph_egress(graph, *at, mender->entries[*at]);

		if ((egress != NO_INDEX && is_open(mender, &graph->channels[egress])) ||
		    is_spare_gap(mender, *at))
			continue;
		consider_intact_neighbours(mender, *at);
		if (mender->column.egress[*at] != NO_INDEX && !graph->is_silent[*at])
			mender->entries[*at] = graph->channels[mender->column.egress[*at]].port;
	}
	mender->offers.count = 0;
}

/* Dijkstra's algorithm, outwards from the intact switches. */
static void connect_broken(struct mender *mender)
{
	const struct graph *graph = mender->graph;
	const uint8_t *fate = mender->column.fate;

	VEC_FOREACH (at, &mender->broken)
		consider_intact_neighbours(mender, *at);
	while (mender->offers.count) {
		struct offer offer = mender_take_cheapest(mender);
		uint32_t at = graph->channels[offer.channel].from;

		if (offer.cost > mender->cost[at])
			continue;
		FOR_EACH_LINK (channel, graph, at) {
			if (fate[channel->to] != FATE_INTACT)
				consider(mender, channel->reverse);
		}
	}
}

/* The price of the whole way through a channel, or infinity once it passes `limit` or loops. */
static double price_way(const struct mender *mender, uint32_t channel, double limit)
{
	const struct channel *channels = mender->graph->channels;
	uint32_t start = channels[channel].from;
	double cost = 0;

	for (; channel != NO_INDEX; channel = mender->column.egress[channels[channel].to]) {
		cost += mender_price(mender, channel);
		if (cost >= limit || channels[channel].to == start)
			return INFINITY;
	}
	return cost;
}

static void choose_again(struct mender *mender, uint32_t at)
{
	uint32_t *egress = &mender->column.egress[at];
	double best = price_way(mender, *egress, INFINITY);

	FOR_EACH_LINK (channel, mender->graph, at) {
		uint32_t index = channel - mender->graph->channels;
		double cost = is_open(mender, channel) ? price_way(mender, index, best) : INFINITY;

		if (cost < best) {
			best = cost;
			*egress = index;
		}
	}
}

static uint32_t pairs_from(const struct mender *mender, uint32_t sender)
{
	return mender->column.destination->runs_jobs ? mender->graph->job_hosts[sender] : 0;
}

static void unload_broken_routes(struct mender *mender, uint16_t lid)
{
	const struct change *change = mender->survey->loaded_before;
	const struct graph *before = &change->before;
	uint64_t *loads = mender->survey->loads;

	VEC_FOREACH (sender, &mender->broken) {
		uint32_t pairs = pairs_from(mender, *sender);

		for (uint32_t at = change->former[*sender], egress;
		     pairs &&
		     (egress = graph_egress(before, at, tables_row(change->previous, at)[lid])) !=
			     NO_INDEX;
		     at = before->channels[egress].to) {
			uint32_t channel = change_channel(change, egress);

			if (channel != NO_INDEX)
				loads[channel] -= MIN(pairs, loads[channel]);
		}
	}
}

static void lay_path(struct mender *mender, uint32_t sender)
{
	const struct column *column = &mender->column;

	mender->path.count = 0;
	for (uint32_t at = sender; column->egress[at] != NO_INDEX; at = next_switch(mender, at)) {
		if (!mender->pinned[at] && column->fate[at] != FATE_INTACT)
			choose_again(mender, at);
		VEC_PUSH(&mender->path, column->egress[at]);
	}
}

static bool place_route(struct mender *mender, uint32_t sender)
{
	const struct graph *graph = mender->graph;
	uint32_t pairs = pairs_from(mender, sender);
	uint64_t *loads = mender->survey->loads;
	struct turn refused;

	lay_path(mender, sender);
	if (!mender_admit_path(mender, &refused)) {
		mender_load_rest(mender);
		if (!mender_find_detour(mender, sender))
			return false;
	}
	VEC_FOREACH (channel, &mender->path) {
		uint32_t at = graph->channels[*channel].from;

		mender->pinned[at] = true;
		mender->column.egress[at] = *channel;
		loads[*channel] += pairs;
		mender->peak_use =
			MAX(mender->peak_use, (double)loads[*channel] / graph->mbps[*channel]);
	}
	return true;
}

/* Intact routes that await admission go first, so that no detour pins their switches. */
static bool place_routes(struct mender *mender, struct mending *mending, uint16_t lid,
			 enum fate fate)
{
	const uint32_t *senders = mender->senders;

	for (uint32_t i = 0, count = mender->sender_count; i < count; i++) {
		uint32_t sender = senders[i];

		if (mender->column.fate[sender] != fate ||
		    mender->column.egress[sender] == NO_INDEX ||
		    (fate == FATE_INTACT && survey_counts(mender->survey, sender, lid)))
			continue;
		if (!place_route(mender, sender)) {
			mending->stuck_lid = lid;
			mending->stuck_sender = sender;
			return false;
		}
		mending->routes_placed += fate == FATE_BROKEN;
	}
	return true;
}

static bool leads_on(const struct mender *mender, uint32_t channel)
{
	const struct channel *channels = mender->graph->channels;
	uint32_t start = channels[channel].from, at = channels[channel].to;

	for (unsigned hops = 1; mender->column.egress[at] != NO_INDEX; hops++) {
		if (at == start || hops == LONGEST_IDLE_ROUTE)
			return false;
		at = next_switch(mender, at);
	}
	return at == mender->column.destination->last_switch;
}

/* Where no host's traffic passes, a longer way costs less than a write. */
static void spare_idle_entries(struct mender *mender)
{
	const struct graph *graph = mender->graph;

	VEC_FOREACH (at, &mender->broken) {
		uint32_t held = graph_egress(graph, *at, mender->held[*at]);

		if (!mender->pinned[*at] && held != NO_INDEX &&
		    is_open(mender, &graph->channels[held]) && leads_on(mender, held))
			mender->column.egress[*at] = held;
	}
}

static void reopen_spare_gaps(struct mender *mender)
{
	uint32_t *egress = mender->column.egress;

	VEC_FOREACH (start, &mender->broken) {
		if (is_spare_gap(mender, *start))
			continue;
		for (uint32_t at = *start; !mender->pinned[at] && egress[at] != NO_INDEX;
		     at = next_switch(mender, at))
			mender->pinned[at] = true;
	}
	VEC_FOREACH (at, &mender->broken)
		if (!mender->pinned[*at])
			egress[*at] = NO_INDEX;
}

/* Loads as few entries as will do, and classifies them. */
static void take_up(struct mender *mender, uint16_t lid)
{
	uint32_t upstream;

	if (mender_load_vicinity(mender, lid, &upstream)) {
		classify(mender, lid);
		/* Otherwise a neighbour has no route, and its own neighbours matter. */
		if (mender->broken.count == upstream)
			return;
	}
	mender_load_all(mender, lid);
	classify(mender, lid);
}

static bool mend_lid(struct mender *mender, struct mending *mending, uint16_t lid)
{
	bool is_host = mender->graph->destinations[lid].kind == TO_HOST;

	mender->checks_turns = is_host && !mender->survey->has_credit_loop;
	mender->converges = mending->is_new[lid];
	mender->keeps_gaps =
		mender->converges || lid == mender->graph->manager_lid ? NULL : mending->keeps_gaps;
	take_up(mender, lid);
	if (!is_host) {
		bridge_breaks(mender);
		classify(mender, lid);
	} else if (mender->survey->loaded_before) {
		unload_broken_routes(mender, lid);
	}
	connect_broken(mender);
	if (is_host && !(place_routes(mender, mending, lid, FATE_INTACT) &&
			 place_routes(mender, mending, lid, FATE_BROKEN)))
		return false;
	if (!mender->converges)
		spare_idle_entries(mender);
	reopen_spare_gaps(mender);
	mender_store(mender);
	return true;
}

static bool mend_once(struct mender *mender, struct mending *mending, uint16_t lid)
{
	uint8_t *health = &mender->survey->health[lid];

	if (*health != LID_SOUND && !mend_lid(mender, mending, lid))
		return false;
	*health = LID_SOUND;
	return true;
}

static void mender_init(struct mender *mender, struct survey *survey, const struct mending *mending,
			struct arena *arena)
{
	const struct graph *graph = survey->turns.graph;

	*mender = (struct mender){
		.graph = graph,
		.survey = survey,
		.mending = mending,
		.vicinity = vicinity_create(arena, graph),
		.all_switches = index_sequence(graph->switch_count),
		.peak_use = survey_peak_use(survey),
		.tile_block = NO_INDEX,
		.tile = ARENA_NEW(arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.held_tile = ARENA_NEW(arena, uint8_t, graph->switch_count * LFT_BLOCK),
		.held = ARENA_NEW(arena, uint8_t, graph->switch_count),
		.loaded = ARENA_NEW(arena, uint8_t, graph->switch_count),
		.pinned = ARENA_NEW(arena, bool, graph->switch_count),
		.entries = ARENA_NEW(arena, uint8_t, graph->switch_count),
		.cost = ARENA_NEW(arena, double, graph->switch_count),
		.column = column_create(arena, graph),
		.came_from = ARENA_NEW(arena, uint32_t, graph->channel_count),
	};
	for (uint32_t channel = 0; channel < graph->channel_count; channel++) {
		mender->came_from[channel] = NO_INDEX;
		if (graph->mbps[channel])
			mender->peak_use = MAX(mender->peak_use, 1.0 / graph->mbps[channel]);
	}
}

bool mend_tables(struct survey *survey, struct mending *mending)
{
	SCRATCH_ARENA(arena);
	struct mender mender;
	bool mended = true;

	mender_init(&mender, survey, mending, &arena);
	for (size_t i = mending->urgent_lids.count; mended && i--;)
		mended = mend_once(&mender, mending, mending->urgent_lids.items[i]);
	for (unsigned lid = 1; mended && lid <= mender.graph->top_lid; lid++)
		mended = mend_once(&mender, mending, lid);
	free(mender.all_switches);
	VEC_FREE(&mender.near_senders);
	VEC_FREE(&mender.broken);
	VEC_FREE(&mender.offers);
	VEC_FREE(&mender.visited);
	VEC_FREE(&mender.path);
	return mended;
}
