#include "routing/repair/reach.h"

struct reach reach_create(struct arena *arena, const struct graph *graph)
{
	return (struct reach){ graph, ARENA_NEW(arena, bool, graph->switch_count),
			       ARENA_NEW(arena, uint32_t, graph->switch_count) };
}

void reach_from(struct reach *reach, uint32_t at)
{
	if (!reach->reached[at])
		reach->queue[reach->count++] = at;
	reach->reached[at] = true;
}

void reach_from_senders(struct reach *reach)
{
	for (uint32_t i = 0; i < reach->graph->sender_count; i++)
		reach_from(reach, reach->graph->senders[i]);
}

/* Lists the channels that a switch may send into, and returns how many. */
static inline unsigned list_egresses(const struct graph *graph, const struct mixture *mixture,
				     uint32_t at, uint32_t egresses[2])
{
	uint8_t old = mixture->old[at * mixture->stride], new = mixture->new[at * mixture->stride];
	bool timed = old != new && mixture->steps;
	unsigned count = 0;

	if (old != new && (!timed || mixture->step <= mixture->steps[at]))
		count += (egresses[count] = graph_egress(graph, at, old)) != NO_INDEX;
	if (!timed || mixture->step >= mixture->steps[at])
		count += (egresses[count] = graph_egress(graph, at, new)) != NO_INDEX;
	return count;
}

bool reach_admit(struct reach *reach, const struct mixture *mixture, struct turns *turns)
{
	const struct graph *graph = reach->graph;
	uint32_t egresses[2], onward[2];
	bool admitted = true;

	for (uint32_t done = 0; admitted && done < reach->count; done++)
		for (unsigned i = list_egresses(graph, mixture, reach->queue[done], egresses);
		     i--;) {
			uint32_t next = graph->channels[egresses[i]].to;

			reach_from(reach, next);
			for (unsigned j = list_egresses(graph, mixture, next, onward);
			     admitted && j--;)
				admitted = turns && turns_admit(turns, (struct turn){ egresses[i],
										      onward[j] });
		}
	while (reach->count)
		reach->reached[reach->queue[--reach->count]] = false;
	return admitted;
}
