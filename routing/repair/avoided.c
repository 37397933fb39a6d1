#include "routing/repair/avoided.h"

#include <string.h>

static void find_lids(const struct graph *graph, const struct tables *tables, bool *crosses)
{
	for (uint32_t index = 0; index < graph->channel_count; index++) {
		const struct channel *channel = &graph->channels[index];

		for (unsigned lid = 1; channel->avoided && lid <= graph->top_lid; lid++)
			crosses[lid] |= tables_row(tables, channel->from)[lid] == channel->port;
	}
}

static bool admit_routes_to(const struct graph *graph, const struct tables *tables, unsigned lid,
			    struct turns *turns, bool *reached)
{
	memset(reached, false, graph->switch_count);
	for (uint32_t i = 0; i < graph->sender_count; i++) {
		for (uint32_t at = graph->senders[i]; !reached[at];) {
			struct turn turn = { graph_egress(graph, at, tables_row(tables, at)[lid]) };

			reached[at] = true;
			if (turn.from == NO_INDEX)
				break;
			at = graph->channels[turn.from].to;
			turn.to = graph_egress(graph, at, tables_row(tables, at)[lid]);
			if (turn.to != NO_INDEX && !turns_admit(turns, turn))
				return false;
		}
	}
	return true;
}

bool admit_routes_over_avoided(const struct graph *graph, const struct tables *tables,
			       struct turns *turns)
{
	bool *crosses = NEW_ARRAY(bool, graph->top_lid + 1u);
	bool *reached = NEW_ARRAY(bool, graph->switch_count), admitted = true;

	find_lids(graph, tables, crosses);
	for (unsigned lid = 1; admitted && lid <= graph->top_lid; lid++)
		if (crosses[lid] && graph->destinations[lid].kind == TO_HOST)
			admitted = admit_routes_to(graph, tables, lid, turns, reached);
	turns_commit(turns);
	free(crosses);
	free(reached);
	return admitted;
}
