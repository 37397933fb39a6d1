#include "routing/repair/unseen.h"

static bool is_unread(const struct unseen *unseen, uint32_t at, unsigned lid)
{
	return unseen_is_doubtful(unseen, at, lid) &&
	       change_doubt(unseen->change, at, lid / LFT_BLOCK)->unread;
}

bool unseen_may_send(const struct unseen *unseen, const struct tables *tables,
		     const struct channel *channel, unsigned lid)
{
	uint8_t port = tables_row(tables, channel->from)[lid];

	return port == channel->port ||
	       (port == NO_ROUTE && unseen_is_doubtful(unseen, channel->from, lid));
}

static bool comes_from_a_switch(const struct unseen *unseen, const struct tables *tables,
				uint32_t at, unsigned lid)
{
	const struct graph *graph = unseen->graph;

	FOR_EACH_LINK (channel, graph, at)
		if (unseen_may_send(unseen, tables, &graph->channels[channel->reverse], lid))
			return true;
	return false;
}

/* A cycle through the unknown needs a known host's packets to pass through it, and a turn from a
 * known cable into it. */
struct passage {
	bool is_passed, is_turned_into;
};

static void note_lids_leaving(struct unseen *unseen, const struct tables *tables,
			      const struct channel *exit, struct passage *passage)
{
	for (unsigned lid = 1; lid <= unseen->graph->top_lid; lid++) {
		enum destination_kind kind = unseen->graph->destinations[lid].kind;

		if (kind == TO_SWITCH || !unseen_may_send(unseen, tables, exit, lid))
			continue;
		unseen->carries_data[lid] = true;
		passage->is_passed |= kind == TO_HOST;
		passage->is_turned_into = passage->is_turned_into ||
					  comes_from_a_switch(unseen, tables, exit->from, lid);
	}
}

/* Where a silent switch sends a known host's packets through the unknown, that cannot be stopped.
 * Whatever else leaves by the same exit waits behind them. */
static void note_lasting_passage(struct unseen *unseen, const struct channel *exit)
{
	const struct tables *installed = unseen->change->installed;
	const struct graph *graph = unseen->graph;
	bool is_passed = false;

	for (unsigned lid = 1; graph->is_silent[exit->from] && lid <= graph->top_lid; lid++)
		is_passed |= graph->destinations[lid].kind == TO_HOST &&
			     unseen_may_send(unseen, installed, exit, lid);
	for (unsigned lid = 1; is_passed && lid <= graph->top_lid; lid++)
		unseen->may_pass[lid] |= unseen_may_send(unseen, installed, exit, lid);
}

void unseen_init(struct unseen *unseen, const struct change *change, const struct tables *wanted)
{
	const struct graph *graph = &change->now;
	index_vec *entrances = &unseen->entrances;
	struct passage passage = { false, false };

	*unseen = (struct unseen){
		change,
		graph,
		.hides_traffic = graph->exits.count || change->doubts,
		.may_pass = NEW_ARRAY(bool, wanted->stride),
		.carries_data = NEW_ARRAY(bool, wanted->stride),
	};
	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		unseen->carries_data[lid] = graph->destinations[lid].kind == TO_HOST;
		unseen->may_pass[lid] = graph->destinations[lid].kind != TO_NOBODY;
	}
	VEC_FOREACH (index, &graph->exits) {
		const struct channel *exit = &graph->channels[*index];

		if (!graph->is_sender[exit->from] &&
		    (!entrances->count || entrances->items[entrances->count - 1] != exit->from))
			VEC_PUSH(entrances, exit->from);
		note_lids_leaving(unseen, change->installed, exit, &passage);
		note_lids_leaving(unseen, wanted, exit, &passage);
	}
	unseen->may_return = graph->exits.count > 1 && passage.is_passed && passage.is_turned_into;
	VEC_FOREACH (index, &graph->exits)
		if (unseen->may_return)
			note_lasting_passage(unseen, &graph->channels[*index]);
}

void unseen_free(struct unseen *unseen)
{
	VEC_FREE(&unseen->entrances);
	free(unseen->carries_data);
	free(unseen->may_pass);
}

/* The tables that we found had no forwarding loop, or the fabric would have stood still. */
static bool comes_back(const struct unseen *unseen, const struct channel *channel, unsigned lid)
{
	const struct graph *graph = unseen->graph;
	uint32_t at = channel->to;

	for (uint32_t hops = 0; at != channel->from && hops < graph->switch_count; hops++) {
		uint32_t egress =
			graph_egress(graph, at, tables_row(unseen->change->installed, at)[lid]);

		if (egress == NO_INDEX)
			break;
		at = graph->channels[egress].to;
	}
	return at == channel->from;
}

unsigned unseen_ports(const struct unseen *unseen, uint32_t at, unsigned lid, uint32_t from,
		      uint8_t ports[MAX_PORTS])
{
	const struct graph *graph = unseen->graph;
	unsigned count = 0;

	if (!is_unread(unseen, at, lid)) {
		for (; count < 2; count++)
			ports[count] = change_doubt(unseen->change, at, lid / LFT_BLOCK)
					       ->ports[count][lid % LFT_BLOCK];
		return count;
	}
	FOR_EACH_CHANNEL (index, graph, at) {
		const struct channel *channel = &graph->channels[index];

		if (graph->is_exit[index] || (channel->to != NO_INDEX && channel->to != from &&
					      !comes_back(unseen, channel, lid)))
			ports[count++] = channel->port;
	}
	return count;
}
