/* One LID's entries, between the tables and the mender. Mending looks at the broken switches, their
 * neighbours, and the routes of those, so as a rule it loads no others. Only a detour needs all. */
#include "routing/repair/mender.h"

static void take_all_switches(struct mender *mender)
{
	mender->switches = mender->all_switches;
	mender->switch_count = mender->graph->switch_count;
	mender->senders = mender->graph->senders;
	mender->sender_count = mender->graph->sender_count;
}

void mender_load_all(struct mender *mender, uint16_t lid)
{
	const struct mending *mending = mender->mending;

	if (mender->tile_block != lid / LFT_BLOCK) {
		mender->tile_block = lid / LFT_BLOCK;
		tile_load(mender->tile, mending->tables, mender->tile_block);
		if (mending->installed)
			tile_load(mender->held_tile, mending->installed, mender->tile_block);
	}

	const uint8_t *held_tile = mending->installed ? mender->held_tile : mender->tile;
	for (uint32_t at = 0; at < mender->graph->switch_count; at++) {
		mender->entries[at] = mender->loaded[at] =
			mender->tile[at * LFT_BLOCK + lid % LFT_BLOCK];
		mender->held[at] = held_tile[at * LFT_BLOCK + lid % LFT_BLOCK];
	}
	mender->lid = lid;
	take_all_switches(mender);
}

static void load_entry(struct mender *mender, uint32_t at)
{
	mender->entries[at] = mender->loaded[at] = mender->held[at] =
		tables_row(mender->mending->tables, at)[mender->lid];
}

bool mender_load_vicinity(struct mender *mender, uint16_t lid, uint32_t *upstream)
{
	const struct mending *mending = mender->mending;
	const struct graph *graph = mender->graph;
	struct vicinity *vicinity = &mender->vicinity;

	if (!mending->lost || mending->installed || mending->lost->count > graph->switch_count)
		return false;
	vicinity_start(vicinity, mender->lid = lid);
	VEC_FOREACH (index, mending->lost) {
		const struct channel *channel = &graph->channels[*index];

		if (tables_row(mending->tables, channel->from)[lid] == channel->port &&
		    !graph_is_open(graph, channel, &graph->destinations[lid]))
			vicinity_add(vicinity, channel->from);
	}
	if (!vicinity_add_upstream(vicinity, mending->tables))
		return false;
	*upstream = vicinity->count;
	if (!vicinity_add_neighbours(vicinity))
		return false;
	vicinity_add_downstream(vicinity, mending->tables, mending->tables);
	vicinity_sort(vicinity);
	mender->near_senders.count = 0;
	for (uint32_t i = 0; i < vicinity->count; i++) {
		load_entry(mender, vicinity->switches[i]);
		if (graph->is_sender[vicinity->switches[i]])
			VEC_PUSH(&mender->near_senders, vicinity->switches[i]);
	}
	mender->switches = vicinity->switches;
	mender->switch_count = vicinity->count;
	mender->senders = mender->near_senders.items;
	mender->sender_count = mender->near_senders.count;
	return true;
}

void mender_load_rest(struct mender *mender)
{
	const struct graph *graph = mender->graph;
	struct column *column = &mender->column;

	if (mender->switches == mender->all_switches)
		return;
	take_all_switches(mender);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		load_entry(mender, at);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (column->fate[at] == FATE_UNKNOWN)
			column->egress[at] = NO_INDEX;
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		if (!column_follow(column, at) || !graph->is_sender[at])
			continue;
		for (uint32_t on = at; !mender->pinned[on];
		     on = graph->channels[column->egress[on]].to)
			mender->pinned[on] = true;
	}
}

void mender_store(const struct mender *mender)
{
	const struct destination *destination = mender->column.destination;

	for (uint32_t i = 0; i < mender->switch_count; i++) {
		uint32_t at = mender->switches[i], egress = mender->column.egress[at];
		uint8_t port = egress != NO_INDEX ? mender->graph->channels[egress].port
			       : at == destination->last_switch ? destination->last_port
								: NO_ROUTE;

		if (port != mender->loaded[at])
			tables_set(mender->mending->tables, at, mender->lid, port);
	}
}
