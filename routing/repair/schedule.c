#include "routing/repair/schedule.h"

enum { STEP_NOT_SET = UINT16_MAX };

/* The worst that can happen to a packet at a switch, from better to worse. */
enum outlook { OUTLOOK_UNKNOWN, DELIVERS, MAY_DROP, MAY_LOOP };

struct schedule schedule_create(struct arena *arena, const struct unseen *unseen)
{
	const struct graph *graph = unseen->graph;

	return (struct schedule){
		.graph = graph,
		.unseen = unseen,
		.step = ARENA_NEW(arena, uint16_t, graph->switch_count),
		.outlook = ARENA_NEW(arena, uint8_t, graph->switch_count),
	};
}

void schedule_free(struct schedule *schedule)
{
	VEC_FREE(&schedule->changed);
	VEC_FREE(&schedule->waiting);
	VEC_FREE(&schedule->examined);
}

static enum outlook outlook_at(struct schedule *schedule, uint32_t at);

static enum outlook outlook_by(struct schedule *schedule, uint32_t at, uint8_t port)
{
	const struct destination *destination = schedule->destination;
	uint32_t egress = graph_egress(schedule->graph, at, port);

	if (egress != NO_INDEX)
		return outlook_at(schedule, schedule->graph->channels[egress].to);
	if (unseen_takes(schedule->unseen, at, schedule->lid, port))
		return MAY_LOOP;
	return destination->kind != TO_NOBODY && at == destination->last_switch &&
			       port == destination->last_port
		       ? DELIVERS
		       : MAY_DROP;
}

/* A switch that is not written yet may hold either entry, since this step may turn out its own. */
static enum outlook outlook_at(struct schedule *schedule, uint32_t at)
{
	uint8_t old = schedule->old_entries[at * LFT_BLOCK];
	uint8_t new = schedule->new_entries[at * LFT_BLOCK];

	if (schedule->outlook[at])
		return schedule->outlook[at];
	schedule->outlook[at] = MAY_LOOP; /* for whoever comes round to it again */
	VEC_PUSH(&schedule->examined, at);

	bool unwritten = old != new && schedule->step[at] >= schedule->last_step;
	if (unwritten && schedule->cautious)
		return MAY_LOOP;

	enum outlook by_old = unwritten ? outlook_by(schedule, at, old) : DELIVERS;
	/* An entry that is to be removed stays until all others are written. */
	enum outlook by_new =
		unwritten && new == NO_ROUTE ? DELIVERS : outlook_by(schedule, at, new);
	return schedule->outlook[at] = MAX(by_old, by_new);
}

static bool is_ready(struct schedule *schedule, uint32_t at)
{
	uint8_t old = schedule->old_entries[at * LFT_BLOCK];
	enum outlook outlook = outlook_by(schedule, at, schedule->new_entries[at * LFT_BLOCK]);

	if (outlook != MAY_DROP)
		return outlook == DELIVERS;
	/* Nothing is lost by a drop if the packets had no owner, or were dropped here anyway. */
	return schedule->destination->kind == TO_NOBODY ||
	       (graph_egress(schedule->graph, at, old) == NO_INDEX &&
		!graph_exits(schedule->graph, at, old));
}

/* Gives `last_step` to the waiting switches that are ready, and returns how many those are. */
static size_t fill_step(struct schedule *schedule)
{
	size_t before = schedule->waiting.count, left = 0;

	VEC_FOREACH (at, &schedule->waiting) {
		if (is_ready(schedule, *at))
			schedule->step[*at] = schedule->last_step;
		else
			schedule->waiting.items[left++] = *at;
	}
	schedule->waiting.count = left;
	VEC_FOREACH (at, &schedule->examined)
		schedule->outlook[*at] = OUTLOOK_UNKNOWN;
	schedule->examined.count = 0;
	return before - left;
}

void schedule_lid(struct schedule *schedule, bool cautious)
{
	schedule->cautious = cautious;
	schedule->last_step = schedule->waiting.count = 0;
	VEC_FOREACH (at, &schedule->changed) {
		schedule->step[*at] = STEP_NOT_SET;
		VEC_PUSH(&schedule->waiting, *at);
	}
	while (fill_step(schedule) && schedule->waiting.count)
		schedule->last_step++;
	/* What is left leads nowhere in the new tables, so no route that matters uses it now. */
	VEC_FOREACH (at, &schedule->waiting)
		schedule->step[*at] = schedule->last_step;
}
