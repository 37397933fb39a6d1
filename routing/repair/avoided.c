#include "routing/repair/avoided.h"

#include <string.h>

static void find_lids(const struct layout *layout, const struct tables *tables, bool *crosses)
{
	for (uint32_t index = 0; index < layout->channel_count; index++) {
		const struct channel *channel = &layout->channels[index];

		for (unsigned lid = 1; channel->avoided && lid <= layout->top_lid; lid++)
			crosses[lid] |= tables_row(tables, channel->from)[lid] == channel->port;
	}
}

static bool admit_routes_to(const struct layout *layout, const struct tables *tables, unsigned lid,
			    struct turns *turns, bool *reached)
{
	memset(reached, false, layout->switch_count);
	for (uint32_t i = 0; i < layout->sender_count; i++) {
		for (uint32_t at = layout->senders[i]; !reached[at];) {
			struct turn turn = { layout_exit(layout, at, tables_row(tables, at)[lid]) };

			reached[at] = true;
			if (turn.from == NO_INDEX)
				break;
			at = layout->channels[turn.from].to;
			turn.to = layout_exit(layout, at, tables_row(tables, at)[lid]);
			if (turn.to != NO_INDEX && !turns_admit(turns, turn))
				return false;
		}
	}
	return true;
}

bool admit_routes_over_avoided(const struct layout *layout, const struct tables *tables,
			       struct turns *turns)
{
	bool *crosses = NEW_ARRAY(bool, layout->top_lid + 1u);
	bool *reached = NEW_ARRAY(bool, layout->switch_count), admitted = true;

	find_lids(layout, tables, crosses);
	for (unsigned lid = 1; admitted && lid <= layout->top_lid; lid++)
		if (crosses[lid] && layout->destinations[lid].kind == TO_HOST)
			admitted = admit_routes_to(layout, tables, lid, turns, reached);
	turns_commit(turns);
	free(crosses);
	free(reached);
	return admitted;
}
