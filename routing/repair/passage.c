#include "routing/repair/passage.h"

#include "routing/repair/reach.h"

enum { NOT_REACHED, BY_OLD_TURNS, BY_A_NEW_TURN };

struct passages {
	const struct graph *graph;
	bool *lids;		 /* that may pass */
	bool *leave, *come_back; /* by switch: they may, there */
	bool *to_mesh;		 /* by exit, in the graph's order */
	struct turns found, possible;
	uint8_t *reached; /* by channel */
	index_vec queue;
};

/* Whether it leads to a switch, since more LIDs leave by it than one host has, and that may be
 * cabled to another unseen one. Below a switch without hosts it is taken for a tree's leaf, which
 * is not. */
static bool leads_into_a_mesh(const struct unseen *unseen, const struct channel *exit)
{
	const struct fabric *fabric = unseen->graph->fabric;
	unsigned lmc = fabric->manager_port == NO_INDEX
			       ? 0
			       : fabric_port(fabric, fabric->manager_port)->lmc;
	unsigned lids = 0;

	for (unsigned lid = 1; lid <= unseen->graph->top_lid; lid++)
		lids += tables_row(unseen->change->installed, exit->from)[lid] == exit->port;
	return lids > 1u << lmc && unseen->graph->is_sender[exit->from];
}

static bool find_passages(struct passages *self, const struct unseen *unseen, unsigned lid)
{
	const struct graph *graph = self->graph;
	const struct tables *installed = unseen->change->installed;
	unsigned leaving = 0, into_mesh = 0;

	for (size_t i = 0; i < graph->exits.count; i++)
		if (unseen_may_send(unseen, installed, &graph->channels[graph->exits.items[i]],
				    lid)) {
			leaving++;
			into_mesh += self->to_mesh[i];
		}
	if (leaving < 2 && !into_mesh)
		return false;
	for (size_t i = 0; i < graph->exits.count; i++) {
		const struct channel *exit = &graph->channels[graph->exits.items[i]];
		bool leaves = unseen_may_send(unseen, installed, exit, lid);
		/* It cannot come back by the port that it would then leave by again. */
		bool returns = leaving > 1 && tables_row(installed, exit->from)[lid] != exit->port;
		/* But it can wait behind packets that do, once it has left by another. */
		bool waits = self->to_mesh[i] && into_mesh > leaves;

		self->lids[lid] |= returns || waits;
		self->come_back[exit->from] |= returns || waits;
		self->leave[exit->from] |= leaves;
	}
	return self->lids[lid];
}

/* The turns of any mixture of the two tables. */
static void collect(const struct unseen *unseen, const struct tables *other, struct turns *turns)
{
	const struct tables *installed = unseen->change->installed;
	SCRATCH_ARENA(arena);
	struct unseen fearless = *unseen;
	struct reach reach = reach_create(&arena, unseen->graph, &fearless);

	fearless.may_return = false;
	turns_init(turns, unseen->graph);
	for (unsigned lid = 1; lid <= unseen->graph->top_lid; lid++) {
		if (!unseen->carries_data[lid])
			continue;
		reach_from_senders(&reach);
		reach_admit(&reach,
			    &(struct mixture){ lid, installed->ports + lid, other->ports + lid,
					       installed->stride },
			    turns);
	}
}

static void visit(struct passages *self, const struct channel *channel, bool is_new)
{
	const struct graph *graph = self->graph;
	uint32_t index = channel - graph->channels;
	uint8_t how = is_new || graph_is_dormant(graph, index) ? BY_A_NEW_TURN : BY_OLD_TURNS;

	if (self->reached[index] < how) {
		self->reached[index] = how;
		VEC_PUSH(&self->queue, index);
	}
}

/* Packets that come back at its switch may then take a turn into it that they did not before. */
static bool gains_a_lid(const struct unseen *unseen, const struct tables *wanted,
			const struct channel *channel)
{
	const uint8_t *old = tables_row(unseen->change->installed, channel->from),
		      *new = tables_row(wanted, channel->from);

	for (unsigned lid = 1; lid <= unseen->graph->top_lid; lid++)
		if (unseen->carries_data[lid] && new[lid] == channel->port && old[lid] != new[lid])
			return true;
	return false;
}

static bool new_turn_leads_round(struct passages *self, const struct unseen *unseen,
				 const struct tables *wanted)
{
	const struct graph *graph = self->graph;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		FOR_EACH_LINK (channel, graph, at)
			if (self->come_back[at])
				visit(self, channel, gains_a_lid(unseen, wanted, channel));
	for (size_t done = 0; done < self->queue.count; done++) {
		uint32_t index = self->queue.items[done], at = graph->channels[index].to;
		bool is_new = self->reached[index] == BY_A_NEW_TURN;

		if (is_new && self->leave[at])
			return true;
		FOR_EACH_LINK (channel, graph, at) {
			struct turn turn = { index, channel - graph->channels };

			if (turns_have(&self->possible, turn))
				visit(self, channel, is_new || !turns_have(&self->found, turn));
		}
	}
	return false;
}

/* An exit that these LIDs take leads to a switch. Any other LID that takes it may share a cable
 * between unseen switches with packets that come back. */
static void let_pass(const struct passages *self, struct unseen *unseen)
{
	const struct graph *graph = self->graph;
	const struct tables *installed = unseen->change->installed;

	VEC_FOREACH (index, &graph->exits) {
		const struct channel *exit = &graph->channels[*index];
		bool is_taken = false;

		for (unsigned lid = 1; lid <= graph->top_lid; lid++)
			is_taken |=
				self->lids[lid] && unseen_may_send(unseen, installed, exit, lid);
		for (unsigned lid = 1; is_taken && lid <= graph->top_lid; lid++)
			unseen->may_pass[lid] |= unseen_may_send(unseen, installed, exit, lid);
	}
}

bool passage_is_feared(struct unseen *unseen, const struct tables *wanted)
{
	const struct graph *graph = unseen->graph;
	SCRATCH_ARENA(arena);
	struct passages self = {
		graph,
		ARENA_NEW(&arena, bool, wanted->stride),
		ARENA_NEW(&arena, bool, graph->switch_count),
		ARENA_NEW(&arena, bool, graph->switch_count),
		ARENA_NEW(&arena, bool, graph->exits.count),
		.reached = ARENA_NEW(&arena, uint8_t, graph->channel_count),
	};
	bool any = false;

	for (size_t i = 0; i < graph->exits.count; i++)
		self.to_mesh[i] =
			leads_into_a_mesh(unseen, &graph->channels[graph->exits.items[i]]);
	for (unsigned lid = 1; lid <= graph->top_lid; lid++)
		if (unseen->carries_data[lid] && graph->destinations[lid].kind == TO_NOBODY)
			any |= find_passages(&self, unseen, lid);
	if (!any)
		return false;
	collect(unseen, unseen->change->installed, &self.found);
	collect(unseen, wanted, &self.possible);

	bool feared = new_turn_leads_round(&self, unseen, wanted);
	if (feared)
		let_pass(&self, unseen);
	unseen->may_return |= feared;
	turns_free(&self.found);
	turns_free(&self.possible);
	VEC_FREE(&self.queue);
	return feared;
}
