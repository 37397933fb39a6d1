/* The thorough search for one route. Whether a channel may be taken depends on the one before it,
 * so this is Dijkstra's algorithm over channels, not switches. */
#include "routing/repair/mender.h"

/* Turns that are harmless alone can close a cycle together. This many are tried without. */
enum { MAX_EXCLUDED_TURNS = 24 };

struct search {
	struct mender *mender;
	struct turn excluded[MAX_EXCLUDED_TURNS];
	unsigned excluded_count;
};

static bool may_turn(const struct search *search, struct turn turn)
{
	for (unsigned i = 0; i < search->excluded_count; i++)
		if (search->excluded[i].from == turn.from && search->excluded[i].to == turn.to)
			return false;
	return turns_would_admit(&search->mender->survey->turns, turn);
}

/* A switch has one entry for the LID, so a route cannot pass it twice. The first channel of a
 * route counts as coming from itself. */
static bool has_passed(const struct mender *mender, uint32_t channel, uint32_t at)
{
	for (;; channel = mender->came_from[channel]) {
		if (mender->graph->channels[channel].from == at)
			return true;
		if (mender->came_from[channel] == channel)
			return false;
	}
}

static void offer_egresses(struct mender *mender, uint32_t at, struct offer arrival)
{
	const struct graph *graph = mender->graph;
	bool first = arrival.channel == NO_INDEX;

	FOR_EACH_LINK (channel, graph, at) {
		uint32_t index = channel - graph->channels;

		if (mender->came_from[index] != NO_INDEX ||
		    (mender->pinned[at] && index != mender->column.egress[at]) ||
		    !graph_is_open(graph, channel, mender->column.destination) ||
		    (!first && has_passed(mender, arrival.channel, channel->to)))
			continue;
		mender_offer(mender, (struct offer){ arrival.cost + mender_price(mender, index),
						     index, first ? index : arrival.channel });
	}
}

static void trace_back(struct mender *mender, uint32_t last)
{
	size_t length = 1;

	for (uint32_t at = last; mender->came_from[at] != at; at = mender->came_from[at])
		length++;
	VEC_RESERVE(&mender->path, length);
	mender->path.count = length;
	for (uint32_t at = last; length; at = mender->came_from[at])
		mender->path.items[--length] = at;
}

static bool find_cheapest(const struct search *search, uint32_t sender)
{
	struct mender *mender = search->mender;
	bool found = false;

	offer_egresses(mender, sender, (struct offer){ .channel = NO_INDEX });
	while (mender->offers.count && !found) {
		struct offer offer = mender_take_cheapest(mender);
		uint32_t at = mender->graph->channels[offer.channel].to;

		if (mender->came_from[offer.channel] != NO_INDEX ||
		    (offer.after != offer.channel &&
		     !may_turn(search, (struct turn){ offer.after, offer.channel })))
			continue;
		mender->came_from[offer.channel] = offer.after;
		VEC_PUSH(&mender->visited, offer.channel);
		found = at == mender->column.destination->last_switch;
		if (found)
			trace_back(mender, offer.channel);
		else
			offer_egresses(mender, at, offer);
	}
	VEC_FOREACH (channel, &mender->visited)
		mender->came_from[*channel] = NO_INDEX;
	mender->visited.count = mender->offers.count = 0;
	return found;
}

bool mender_find_detour(struct mender *mender, uint32_t sender)
{
	struct search search = { .mender = mender };

	for (; search.excluded_count < MAX_EXCLUDED_TURNS && find_cheapest(&search, sender);
	     search.excluded_count++)
		if (mender_admit_path(mender, &search.excluded[search.excluded_count]))
			return true;
	return false;
}
