/* Depth first, with the present way as the first bound. Most flows have a way that is nearly free,
 * and then the search ends at the first hop. */
#include "routing/jobs/way.h"

#include <math.h>

enum { LONGEST_WAY = 32, MOST_EXPANSIONS = 600, FAR = UINT8_MAX };

struct visit {
	uint32_t pinned_for; /* an aim */
	uint32_t search;     /* in which it was reached, at `cost` */
	float cost;
};

struct way {
	uint32_t channels[LONGEST_WAY];
	unsigned length;
};

struct search {
	struct wayfinder *finder;
	const uint8_t *distance;
	uint32_t last_switch;
	unsigned longest, expansions;
	float least_last_hop, best_cost;
	struct way way, best;
};

void wayfinder_init(struct wayfinder *finder)
{
	finder->distances = ARENA_NEW(&finder->arena, uint8_t *, finder->graph->switch_count);
	finder->visits = ARENA_NEW(&finder->arena, struct visit, finder->graph->switch_count);
}

void wayfinder_free(struct wayfinder *finder)
{
	arena_free(&finder->arena);
}

void wayfinder_aim(struct wayfinder *finder, uint16_t lid)
{
	finder->lid = lid;
	finder->aim++;
}

/* In hops, without the avoided cables. */
static const uint8_t *distances_to(struct wayfinder *finder, uint32_t last)
{
	const struct graph *graph = finder->graph;
	uint8_t *distance = finder->distances[last];

	if (distance)
		return distance;

	SCRATCH uint32_t *queue = NEW_ARRAY(uint32_t, graph->switch_count);
	distance = ARENA_NEW(&finder->arena, uint8_t, graph->switch_count);
	memset(distance, FAR, graph->switch_count);
	distance[queue[0] = last] = 0;
	for (uint32_t done = 0, count = 1; done < count && count < graph->switch_count; done++)
		FOR_EACH_LINK (channel, graph, queue[done])
			if (distance[channel->to] == FAR && !channel->avoided &&
			    distance[channel->from] < LONGEST_WAY)
				distance[queue[count++] = channel->to] =
					distance[channel->from] + 1;
	return finder->distances[last] = distance;
}

static uint8_t *entry_at(const struct wayfinder *finder, uint32_t at)
{
	return &tables_row(finder->tables, at)[finder->lid];
}

static bool is_pinned(const struct wayfinder *finder, uint32_t at)
{
	return finder->visits[at].pinned_for == finder->aim || finder->graph->is_silent[at];
}

/* Whether some host's packets for the LID come in from the far end of a channel. */
static bool feeds(const struct wayfinder *finder, const struct channel *out, unsigned depth)
{
	const struct graph *graph = finder->graph;

	if (*entry_at(finder, out->to) != graph->channels[out->reverse].port)
		return false;
	if (graph->is_sender[out->to] || depth == LONGEST_WAY)
		return true;
	FOR_EACH_LINK (channel, graph, out->to)
		if (feeds(finder, channel, depth + 1))
			return true;
	return false;
}

static bool leaves(const struct graph *graph, const struct way *way, uint32_t at)
{
	for (unsigned i = 0; i < way->length; i++)
		if (graph->channels[way->channels[i]].from == at)
			return true;
	return false;
}

/* When the job ends, a switch gets its old entry back before those that send to it do. */
static bool admit_way_back(const struct wayfinder *finder, uint32_t in)
{
	const struct channel *channel = &finder->graph->channels[in];
	uint32_t out = graph_egress(finder->graph, channel->to,
				    tables_row(finder->before, channel->to)[finder->lid]);

	return out == NO_INDEX || finder->graph->channels[out].to == channel->from ||
	       turns_admit(finder->turns, (struct turn){ in, out });
}

/* Its own turns, and those by which other routes join it where an entry changes. */
static bool admit(const struct wayfinder *finder, const struct way *way)
{
	const struct graph *graph = finder->graph;

	for (unsigned i = 0; i < way->length; i++) {
		uint32_t hop = way->channels[i], at = graph->channels[hop].from;

		if (i && !(turns_admit(finder->turns, (struct turn){ way->channels[i - 1], hop }) &&
			   admit_way_back(finder, way->channels[i - 1])))
			return false;
		if (*entry_at(finder, at) == graph->channels[hop].port)
			continue;
		FOR_EACH_LINK (channel, graph, at) {
			struct turn turn = { channel->reverse, hop };

			if (!turns_have(finder->turns, turn) && !leaves(graph, way, channel->to) &&
			    feeds(finder, channel, 0) && !turns_admit(finder->turns, turn))
				return false;
		}
	}
	return true;
}

static bool leads_closer(const struct search *search, uint32_t index)
{
	const struct channel *channel = &search->finder->graph->channels[index];

	return search->distance[channel->to] < search->distance[channel->from];
}

/* A new turn off the shortest ways would stand in the way of later repairs. */
static bool may_turn(const struct search *search, uint32_t hop)
{
	struct turns *turns = search->finder->turns;

	if (!search->way.length)
		return true;

	struct turn turn = { search->way.channels[search->way.length - 1], hop };
	return turns_have(turns, turn) ||
	       (leads_closer(search, turn.from) && leads_closer(search, hop) &&
		turns_would_admit(turns, turn));
}

static void arrive(struct search *search, float cost)
{
	if (admit(search->finder, &search->way)) {
		search->best = search->way;
		search->best_cost = cost;
	}
	turns_roll_back(search->finder->turns);
}

/* The least that the rest of a way can cost. */
static float least_from(const struct search *search, uint32_t at)
{
	unsigned hops = search->distance[at];

	return hops ? search->least_last_hop + (float)(hops - 1) * search->finder->least_price : 0;
}

static void expand(struct search *search, uint32_t at, float cost);

static void take_hop(struct search *search, uint32_t hop, float cost)
{
	struct wayfinder *finder = search->finder;
	uint32_t next = finder->graph->channels[hop].to;
	struct visit *visit = &finder->visits[next];
	bool arrives = next == search->last_switch;

	cost += finder->price(finder->context, hop);
	finder->work++;
	if (cost + least_from(search, next) >= search->best_cost ||
	    (!arrives && visit->search == finder->search && visit->cost <= cost) ||
	    !may_turn(search, hop))
		return;
	search->way.channels[search->way.length++] = hop;
	if (arrives)
		arrive(search, cost);
	else
		expand(search, next, cost);
	search->way.length--;
}

static void expand(struct search *search, uint32_t at, float cost)
{
	struct wayfinder *finder = search->finder;
	const struct graph *graph = finder->graph;
	uint32_t held = graph_egress(graph, at, *entry_at(finder, at));
	unsigned left = search->longest - search->way.length;

	finder->visits[at].search = finder->search;
	finder->visits[at].cost = cost;
	if (held != NO_INDEX && !graph->channels[held].avoided &&
	    search->distance[graph->channels[held].to] < left)
		take_hop(search, held, cost);
	if (is_pinned(finder, at) || search->expansions++ >= MOST_EXPANSIONS)
		return;
	cost += finder->change_price;
	FOR_EACH_LINK (channel, graph, at) {
		uint32_t hop = channel - graph->channels;

		if (search->distance[channel->to] >= left || hop == held || channel->avoided)
			continue;
		if (cost + least_from(search, at) >= search->best_cost)
			return;
		take_hop(search, hop, cost);
	}
}

static float least_last_hop(const struct wayfinder *finder, uint32_t last)
{
	float least = INFINITY;

	FOR_EACH_LINK (channel, finder->graph, last)
		least = fminf(least, finder->price(finder->context, channel->reverse));
	return least;
}

static void find_cheaper(struct search *search, uint32_t from, unsigned slack)
{
	struct wayfinder *finder = search->finder;
	unsigned present = 0;

	FOR_EACH_HOP (hop, finder->graph, finder->tables, from, finder->lid) {
		search->best_cost += finder->price(finder->context, hop);
		present++;
	}
	search->distance = distances_to(finder, search->last_switch);
	search->longest = MIN(MAX(present, search->distance[from] + slack), LONGEST_WAY);
	search->least_last_hop = least_last_hop(finder, search->last_switch);
	finder->search++;
	expand(search, from, 0);
}

void wayfinder_route(struct wayfinder *finder, uint32_t from, unsigned slack)
{
	const struct graph *graph = finder->graph;
	struct search search = { finder,
				 .last_switch = graph->destinations[finder->lid].last_switch };

	if (!is_pinned(finder, from))
		find_cheaper(&search, from, slack);
	if (admit(finder, &search.best)) {
		turns_commit(finder->turns);
		for (unsigned i = 0; i < search.best.length; i++) {
			const struct channel *hop = &graph->channels[search.best.channels[i]];

			*entry_at(finder, hop->from) = hop->port;
		}
	}
	turns_roll_back(finder->turns);
	FOR_EACH_HOP (hop, graph, finder->tables, from, finder->lid)
		finder->visits[graph->channels[hop].from].pinned_for = finder->aim;
}
