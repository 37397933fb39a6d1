#include "routing/repair/avoided.h"

#include "routing/repair/reach.h"

static void find_lids(const struct graph *graph, const struct tables *tables, bool *crosses)
{
	for (uint32_t index = 0; index < graph->channel_count; index++) {
		const struct channel *channel = &graph->channels[index];

		for (unsigned lid = 1; channel->avoided && lid <= graph->top_lid; lid++)
			crosses[lid] |= tables_row(tables, channel->from)[lid] == channel->port;
	}
}

bool admit_routes_over_avoided(const struct graph *graph, const struct tables *tables,
			       struct turns *turns)
{
	SCRATCH_ARENA(scratch);
	bool *crosses = ARENA_NEW(&scratch, bool, graph->top_lid + 1u), admitted = true;
	struct reach reach = reach_create(&scratch, graph);

	find_lids(graph, tables, crosses);
	for (unsigned lid = 1; admitted && lid <= graph->top_lid; lid++) {
		struct mixture entries = { tables->ports + lid, tables->ports + lid,
					   tables->stride };

		if (!crosses[lid] || graph->destinations[lid].kind != TO_HOST)
			continue;
		reach_from_senders(&reach);
		admitted = reach_admit(&reach, &entries, turns);
	}
	turns_commit(turns);
	return admitted;
}
