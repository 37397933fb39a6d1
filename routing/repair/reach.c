#include "routing/repair/reach.h"

#include "routing/repair/column.h"

struct egresses {
	unsigned count;
	bool escapes; /* by an exit, and may return */
	uint32_t channels[MAX_PORTS + 1];
};

struct reach reach_create(struct arena *arena, const struct graph *graph,
			  const struct unseen *unseen)
{
	return (struct reach){ graph, unseen && unseen->hides_traffic ? unseen : NULL,
			       ARENA_NEW(arena, bool, graph->switch_count),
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
	if (reach->unseen)
		VEC_FOREACH (at, &reach->unseen->entrances)
			reach_from(reach, *at);
}

static inline void add_port(const struct reach *reach, uint32_t at, unsigned lid, uint8_t port,
			    struct egresses *list)
{
	uint32_t channel = graph_egress(reach->graph, at, port);

	if (channel != NO_INDEX)
		list->channels[list->count++] = channel;
	else if (reach->unseen && reach->unseen->may_return && port != NO_ROUTE)
		list->escapes |= unseen_takes(reach->unseen, at, lid, port);
}

/* The channels that a switch may send into, for a packet from the switch `from`, or NO_INDEX. */
static inline void list_egresses(const struct reach *reach, const struct mixture *mixture,
				 uint32_t at, uint32_t from, struct egresses *list)
{
	uint8_t old = mixture->old[at * mixture->stride], new = mixture->new[at * mixture->stride];
	bool timed = old != new && mixture->steps;

	list->count = list->escapes = 0;
	if (old != new && (!timed || mixture->step <= mixture->steps[at]))
		add_port(reach, at, mixture->lid, old, list);
	if (!timed || mixture->step >= mixture->steps[at])
		add_port(reach, at, mixture->lid, new, list);
	if (reach->unseen && old == NO_ROUTE &&
	    unseen_is_doubtful(reach->unseen, at, mixture->lid)) {
		uint8_t ports[MAX_PORTS];

		for (unsigned i = unseen_ports(reach->unseen, at, mixture->lid, from, ports); i--;)
			add_port(reach, at, mixture->lid, ports[i], list);
	}
}

static inline bool admit_turns(struct reach *reach, const struct mixture *mixture, uint32_t index,
			       struct turns *turns)
{
	const struct channel *channel = &reach->graph->channels[index];
	struct egresses onward;

	reach_from(reach, channel->to);
	list_egresses(reach, mixture, channel->to, channel->from, &onward);
	while (onward.count)
		if (!turns_admit(turns, (struct turn){ index, onward.channels[--onward.count] }))
			return false;
	return !onward.escapes;
}

static bool walk(struct reach *reach, const struct mixture *mixture, struct turns *turns,
		 bool admitted)
{
	struct egresses egresses;

	for (uint32_t done = 0; admitted && done < reach->count; done++) {
		uint32_t at = reach->queue[done];

		list_egresses(reach, mixture, at, NO_INDEX, &egresses);
		/* Nothing can stop what a silent switch's own hosts send out of sight. */
		admitted = !egresses.escapes || reach->graph->is_silent[at];
		while (admitted && egresses.count)
			admitted = admit_turns(reach, mixture, egresses.channels[--egresses.count],
					       turns);
	}
	while (reach->count)
		reach->reached[reach->queue[--reach->count]] = false;
	return admitted;
}

bool reach_admit(struct reach *reach, const struct mixture *mixture, struct turns *turns)
{
	return walk(reach, mixture, turns, true);
}

bool reach_admit_after(struct reach *reach, const struct mixture *mixture, uint32_t channel,
		       struct turns *turns)
{
	return walk(reach, mixture, turns, admit_turns(reach, mixture, channel, turns));
}

bool reach_collect(struct reach *reach, const struct tables *tables, const bool *lids,
		   struct turns *turns)
{
	SCRATCH uint8_t *tile = NEW_ARRAY(uint8_t, (size_t)tables->switch_count * LFT_BLOCK);
	uint32_t loaded = NO_INDEX;

	for (unsigned lid = 1; lid <= reach->graph->top_lid; lid++) {
		const uint8_t *entries = tile + lid % LFT_BLOCK;

		if (!lids[lid])
			continue;
		if (loaded != lid / LFT_BLOCK)
			tile_load(tile, tables, loaded = lid / LFT_BLOCK);
		reach_from_senders(reach);
		if (!reach_admit(reach, &(struct mixture){ lid, entries, entries, LFT_BLOCK },
				 turns))
			return false;
	}
	return true;
}
