#include "routing/repair/home.h"

#include <string.h>

struct home {
	atomic_uint references;
	struct tables *tables;
	struct map row_by_guid;
	struct map channels; /* a set of identities */
};

static bool is_usable(const struct graph *graph, uint32_t channel)
{
	return graph->channels[channel].to != NO_INDEX && !graph->channels[channel].avoided;
}

static uint32_t row_of(const struct home *home, const struct graph *graph, uint32_t at)
{
	return map_get(&home->row_by_guid, graph_node(graph, at)->guid);
}

static void learn_graph(struct home *home, const struct graph *graph)
{
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (row_of(home, graph, at) == NO_INDEX)
			map_put(&home->row_by_guid, graph_node(graph, at)->guid,
				home->row_by_guid.count);
	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		if (is_usable(graph, channel))
			map_put(&home->channels, graph_channel_identity(graph, channel), true);
}

struct home *home_create(const struct graph *graph, struct tables *tables)
{
	struct home *home = NEW(struct home);

	home->references = 1;
	home->tables = tables_retain(tables);
	learn_graph(home, graph);
	return home;
}

static bool is_idle(const struct graph *graph, const uint64_t *loads, uint32_t channel)
{
	return !loads[channel] && !loads[graph->channels[channel].reverse];
}

static bool is_selected(const struct tables *tables, const struct channel *channel)
{
	return memchr(tables_row(tables, channel->from), channel->port, tables->stride);
}

static bool is_idle_uplink(const struct graph *graph, const uint64_t *loads,
			   const struct channel *channel)
{
	FOR_EACH_LINK (other, graph, channel->to)
		if (!is_idle(graph, loads, other - graph->channels))
			return false;
	return graph->is_sender[channel->from];
}

/* Engines leave cables without load that they know of, as min-hop does at the top of a tree. But
 * they send some LID over each, if only a switch's, and leave no switch above a leaf unused. */
static bool was_away(const struct graph *graph, const struct tables *installed,
		     const uint64_t *loads, uint32_t index)
{
	const struct channel *out = &graph->channels[index], *back = &graph->channels[out->reverse];

	return is_idle(graph, loads, index) &&
	       ((!is_selected(installed, out) && !is_selected(installed, back)) ||
		is_idle_uplink(graph, loads, out) || is_idle_uplink(graph, loads, back));
}

struct home *home_adopt(const struct graph *graph, const struct tables *installed,
			struct tables *tables, const uint64_t *loads, bool *has_idle_cable)
{
	struct home *home = home_create(graph, tables);
	size_t usable = home->channels.count;

	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		if (is_usable(graph, channel) && was_away(graph, installed, loads, channel))
			map_remove(&home->channels, graph_channel_identity(graph, channel));
	*has_idle_cable = home->channels.count < usable;
	return home;
}

struct home *home_retain(struct home *home)
{
	home->references++;
	return home;
}

void home_release(struct home *home)
{
	if (!home || --home->references)
		return;
	tables_release(home->tables);
	map_free(&home->row_by_guid);
	map_free(&home->channels);
	free(home);
}

bool home_knows(const struct home *home, const struct graph *graph, uint32_t channel)
{
	return map_has(&home->channels, graph_channel_identity(graph, channel));
}

bool home_knows_lid(const struct home *home, const struct graph *graph, uint16_t lid)
{
	const struct destination *destination = &graph->destinations[lid];
	uint32_t row = row_of(home, graph, destination->last_switch);

	return row != NO_INDEX && tables_port(home->tables, row, lid) == destination->last_port;
}

bool home_misses_a_cable(const struct home *home, const struct graph *graph)
{
	uint32_t present = 0;

	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		present += is_usable(graph, channel) && home_knows(home, graph, channel);
	return present < home->channels.count;
}

static bool knows_graph(const struct home *home, const struct graph *graph)
{
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (row_of(home, graph, at) == NO_INDEX)
			return false;
	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		if (is_usable(graph, channel) && !home_knows(home, graph, channel))
			return false;
	return true;
}

struct home *home_extend(struct home *home, const struct graph *graph, const struct tables *tables,
			 const bool *is_new, bool recabled)
{
	const struct tables *old = home->tables;
	SCRATCH index_vec lids = { 0 };

	for (unsigned lid = 1; lid <= tables->top_lid; lid++)
		if (is_new[lid])
			VEC_PUSH(&lids, lid);
	if (lids.count && home_misses_a_cable(home, graph))
		lids.count = 0;
	if (!lids.count && (!recabled || knows_graph(home, graph)))
		return home_retain(home);

	struct home *wider = NEW(struct home);
	wider->references = 1;
	wider->row_by_guid = map_clone(&home->row_by_guid);
	wider->channels = map_clone(&home->channels);
	learn_graph(wider, graph);
	wider->tables = tables_create(wider->row_by_guid.count, MAX(old->top_lid, tables->top_lid));
	for (uint32_t row = 0; row < old->switch_count; row++)
		memcpy(tables_row(wider->tables, row), tables_row(old, row), old->stride);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t row = row_of(wider, graph, at);

		if (row >= old->switch_count)
			memcpy(tables_row(wider->tables, row), tables_row(tables, at),
			       tables->stride);
		VEC_FOREACH (lid, &lids)
			tables_row(wider->tables, row)[*lid] = tables_row(tables, at)[*lid];
	}
	return wider;
}

void home_compare(const struct home *home, const struct graph *graph, const struct tables *tables,
		  bool *differs)
{
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t row = row_of(home, graph, at);

		if (row != NO_INDEX)
			tables_compare_row(tables_row(home->tables, row), tables_row(tables, at),
					   MIN(home->tables->stride, tables->stride), differs);
	}
}

void home_restore(const struct home *home, const struct graph *graph, struct tables *tables,
		  const bool *held)
{
	size_t count = MIN(home->tables->top_lid, tables->top_lid) + 1u;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t row = row_of(home, graph, at);

		if (row == NO_INDEX || graph->is_silent[at])
			continue;

		const uint8_t *from = tables_row(home->tables, row);
		uint8_t *to = tables_row(tables, at);
		if (!memcmp(from, to, count))
			continue;
		for (size_t lid = 0; lid < count; lid++)
			to[lid] =
				from[lid] == NO_ROUTE || (held && held[lid]) ? to[lid] : from[lid];
	}
	for (unsigned lid = 1; lid <= tables->top_lid; lid++) {
		if (graph->destinations[lid].kind != TO_HOST || (held && held[lid]) ||
		    home_knows_lid(home, graph, lid))
			continue;
		for (uint32_t at = 0; at < graph->switch_count; at++)
			if (!graph->is_silent[at])
				tables_row(tables, at)[lid] = NO_ROUTE;
	}
}
