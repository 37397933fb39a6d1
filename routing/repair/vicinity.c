#include "routing/repair/vicinity.h"

#include <string.h>

/* Going upstream reads an entry for each port. A small fabric is quick either way, and goes the way
 * of the large ones so that tests reach it. */
enum { MOST_UPSTREAM_ONE_IN = 16, ALWAYS_FEW = 8, MOST_NEAR_ONE_IN = 4, ALWAYS_NEAR = 64 };

static size_t words_of(const struct graph *graph)
{
	return howmany(graph->switch_count, 64);
}

struct vicinity vicinity_create(struct arena *arena, const struct graph *graph)
{
	return (struct vicinity){
		.graph = graph,
		.switches = ARENA_NEW(arena, uint32_t, graph->switch_count),
		.members = ARENA_NEW(arena, uint64_t, words_of(graph)),
	};
}

void vicinity_start(struct vicinity *vicinity, unsigned lid)
{
	memset(vicinity->members, 0, words_of(vicinity->graph) * sizeof(*vicinity->members));
	vicinity->count = 0;
	vicinity->lid = lid;
}

bool vicinity_add_upstream(struct vicinity *vicinity, const struct tables *tables)
{
	const struct graph *graph = vicinity->graph;
	unsigned lid = vicinity->lid;

	for (uint32_t done = 0; done < vicinity->count; done++) {
		uint32_t at = vicinity->switches[done];

		if (vicinity->count > MAX(graph->switch_count / MOST_UPSTREAM_ONE_IN, ALWAYS_FEW))
			return false;
		FOR_EACH_LINK (channel, graph, at) {
			if (graph->first_channel[channel->to] +
				    tables_row(tables, channel->to)[lid] ==
			    channel->reverse)
				vicinity_add(vicinity, channel->to);
		}
	}
	return true;
}

bool vicinity_add_neighbours(struct vicinity *vicinity)
{
	uint32_t most = MAX(vicinity->graph->switch_count / MOST_NEAR_ONE_IN, ALWAYS_NEAR);

	for (uint32_t i = vicinity->count; i--;) {
		uint32_t at = vicinity->switches[i];

		FOR_EACH_LINK (channel, vicinity->graph, at)
			vicinity_add(vicinity, channel->to);
		if (vicinity->count > most)
			return false;
	}
	return true;
}

static void add_next(struct vicinity *vicinity, uint32_t at, const struct tables *tables)
{
	uint32_t egress = graph_egress(vicinity->graph, at, tables_row(tables, at)[vicinity->lid]);

	if (egress != NO_INDEX)
		vicinity_add(vicinity, vicinity->graph->channels[egress].to);
}

void vicinity_add_downstream(struct vicinity *vicinity, const struct tables *old,
			     const struct tables *new)
{
	for (uint32_t done = 0; done < vicinity->count; done++) {
		add_next(vicinity, vicinity->switches[done], old);
		if (new != old)
			add_next(vicinity, vicinity->switches[done], new);
	}
}

void vicinity_sort(struct vicinity *vicinity)
{
	vicinity->count = 0;
	for (size_t word = 0; word < words_of(vicinity->graph); word++)
		for (uint64_t bits = vicinity->members[word]; bits; bits &= bits - 1)
			vicinity->switches[vicinity->count++] = word * 64 + __builtin_ctzll(bits);
}
