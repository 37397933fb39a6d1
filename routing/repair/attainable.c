#include "routing/repair/attainable.h"

#include "routing/repair/arrival.h"
#include "routing/repair/mend.h"
#include "routing/repair/passage.h"
#include "routing/repair/reach.h"

#include <string.h>

/* An entry in doubt holds up the routes that would lead to it, whatever is wanted there. */
static bool is_stuck(const struct unseen *unseen, const struct tables *wanted, uint32_t at,
		     unsigned lid)
{
	uint8_t held = tables_row(unseen->change->installed, at)[lid];

	return held != tables_row(wanted, at)[lid] ||
	       (held == NO_ROUTE && unseen_is_doubtful(unseen, at, lid));
}

static bool has_stuck_entry(const struct unseen *unseen, const struct tables *wanted, uint32_t at)
{
	for (unsigned lid = 0; unseen->graph->is_silent[at] && lid <= wanted->top_lid; lid++)
		if (is_stuck(unseen, wanted, at, lid))
			return true;
	return false;
}

/* Puts the old entry back wherever the judged tables end well, or wherever they do not. */
static void keep_old_where(struct arrival *arrival, const struct tables *judged, bool well,
			   struct tables *tables, unsigned lid)
{
	arrival_start(arrival, lid, judged->ports + lid, judged->stride);
	for (uint32_t at = 0; at < tables->switch_count; at++)
		arrival_from(arrival, at);
	for (uint32_t at = 0; at < tables->switch_count; at++)
		if ((arrival_from(arrival, at) == ENDS_WELL) == well)
			tables_row(tables, at)[lid] =
				tables_row(arrival->unseen->change->installed, at)[lid];
}

/* With `only_mend`, every route that works stays as it is, too. */
static struct tables *beside_silent(const struct unseen *unseen, const struct tables *wanted,
				    bool only_mend)
{
	const struct tables *installed = unseen->change->installed;
	struct tables *tables = tables_resized(wanted, wanted->top_lid);
	SCRATCH_ARENA(arena);
	bool *waits = ARENA_NEW(&arena, bool, wanted->stride);
	struct arrival arrival = arrival_create(&arena, unseen);

	for (uint32_t at = 0; at < wanted->switch_count; at++) {
		if (!has_stuck_entry(unseen, wanted, at))
			continue;
		for (unsigned lid = 0; lid <= wanted->top_lid; lid++)
			waits[lid] |= is_stuck(unseen, wanted, at, lid);
		memcpy(tables_row(tables, at), tables_row(installed, at), wanted->stride);
	}
	for (unsigned lid = 0; lid <= wanted->top_lid; lid++) {
		if (only_mend)
			keep_old_where(&arrival, installed, true, tables, lid);
		if (only_mend || waits[lid])
			keep_old_where(&arrival, tables, false, tables, lid);
	}
	return tables;
}

static bool is_unseen_host(const struct unseen *unseen, unsigned lid)
{
	return unseen->carries_data[lid] && unseen->graph->destinations[lid].kind == TO_NOBODY;
}

static bool moves_lid(const struct tables *installed, const struct tables *wanted, unsigned lid)
{
	for (uint32_t at = 0; at < wanted->switch_count; at++)
		if (tables_row(installed, at)[lid] != tables_row(wanted, at)[lid])
			return true;
	return false;
}

static bool leaves_by(const struct graph *graph, const struct tables *tables, uint32_t at,
		      unsigned lid, const struct channel *exit)
{
	uint32_t egress, hops = 0;

	while ((egress = graph_egress(graph, at, tables_row(tables, at)[lid])) != NO_INDEX &&
	       hops++ < graph->switch_count)
		at = graph->channels[egress].to;
	return at == exit->from && tables_row(tables, at)[lid] == exit->port;
}

/* The one exit by which a LID that nobody owns leaves, and for good; or NULL. The packets cannot
 * come back at a switch from which they would leave there again, or the fabric had a loop. At any
 * other exit they may, and a mended route would close the loop. */
static const struct channel *sole_exit(const struct unseen *unseen, unsigned lid)
{
	const struct graph *graph = unseen->graph;
	const struct channel *found = NULL;

	if (!is_unseen_host(unseen, lid))
		return NULL;
	VEC_FOREACH (index, &graph->exits) {
		const struct channel *exit = &graph->channels[*index];

		if (tables_row(unseen->change->installed, exit->from)[lid] != exit->port)
			continue;
		if (found)
			return NULL;
		found = exit;
	}
	VEC_FOREACH (index, &graph->exits)
		if (found && !leaves_by(graph, unseen->change->installed,
					graph->channels[*index].from, lid, found))
			return NULL;
	return found;
}

static bool strands_unseen_host(const struct unseen *unseen, const struct tables *tables,
				unsigned lid)
{
	const struct graph *graph = unseen->graph;
	const struct channel *exit = sole_exit(unseen, lid);

	for (uint32_t i = 0; exit && i < graph->sender_count; i++)
		if (!leaves_by(graph, tables, graph->senders[i], lid, exit))
			return true;
	return false;
}

/* Whether the wanted routes reach the unseen hosts, and can bear all unseen traffic. */
static bool suit_unseen(const struct unseen *unseen, const struct tables *wanted,
			struct turns *turns)
{
	const struct graph *graph = unseen->graph;
	SCRATCH_ARENA(arena);
	struct reach reach = reach_create(&arena, graph, unseen);
	bool suit = turns && !unseen->change->doubts;

	for (unsigned lid = 1; suit && lid <= graph->top_lid; lid++) {
		const uint8_t *entries = wanted->ports + lid;

		if (!unseen->carries_data[lid])
			continue;
		if (is_unseen_host(unseen, lid) &&
		    moves_lid(unseen->change->installed, wanted, lid))
			return false;
		if (is_unseen_host(unseen, lid))
			reach_from_senders(&reach);
		VEC_FOREACH (at, &unseen->entrances)
			reach_from(&reach, *at);
		suit = reach_admit(&reach,
				   &(struct mixture){ lid, entries, entries, wanted->stride },
				   turns) &&
		       !strands_unseen_host(unseen, wanted, lid);
	}
	return suit;
}

/* Keeps the routes to unseen hosts, and mends the tables as if a host had just arrived at each
 * exit. No proved route moves. */
static struct tables *serving_unseen(const struct unseen *unseen, const struct tables *wanted)
{
	const struct graph *seen = unseen->graph;
	SCRATCH_ARENA(arena);
	bool *is_known = ARENA_NEW(&arena, bool, wanted->stride);
	struct mending mending = {
		.tables = tables_resized(wanted, wanted->top_lid),
		.is_new = ARENA_NEW(&arena, bool, wanted->stride),
		.keeps_gaps = unseen->change->has_table,
	};
	struct graph graph;
	struct survey survey;

	graph_init_with_lids(&graph, seen->fabric, seen->top_lid);
	VEC_FOREACH (at, &unseen->entrances)
		graph_add_sender(&graph, *at);
	for (unsigned lid = 1; lid <= graph.top_lid; lid++) {
		const struct channel *exit = sole_exit(unseen, lid);

		for (uint32_t at = 0; is_unseen_host(unseen, lid) && at < graph.switch_count; at++)
			tables_row(mending.tables, at)[lid] =
				tables_row(unseen->change->installed, at)[lid];
		is_known[lid] = !exit;
		if (exit)
			graph.destinations[lid] =
				(struct destination){ exit->from, exit->port, TO_HOST };
	}
	survey_tables(&survey, &graph, mending.tables,
		      (struct survey_scope){ seen->is_sender, is_known });
	mend_tables(&survey, &mending); /* what it cannot place is left to the fence */
	survey_free(&survey);
	graph_free(&graph);
	return mending.tables;
}

static bool may_loop(const struct unseen *unseen, const struct tables *tables)
{
	SCRATCH_ARENA(arena);
	struct reach reach = reach_create(&arena, unseen->graph, unseen);
	struct turns turns;

	turns_init(&turns, unseen->graph);

	bool loops =
		!reach_collect(&reach, tables, unseen->carries_data, &turns) || !turns_sort(&turns);
	turns_free(&turns);
	return loops;
}

static struct attainable attempt(const struct unseen *unseen, const struct tables *goal,
				 bool only_mend, bool allows_loops)
{
	struct attainable result = { beside_silent(unseen, goal, only_mend) };

	if (!allows_loops && may_loop(unseen, result.tables))
		result.fencing = fence_tables(unseen, result.tables);
	return result;
}

struct attainable attainable_tables(struct unseen *unseen, const struct tables *wanted,
				    struct turns *turns, bool allows_loops)
{
	bool waits = false;
	bool suit = allows_loops || !unseen->hides_traffic || suit_unseen(unseen, wanted, turns);

	for (uint32_t at = 0; at < wanted->switch_count; at++)
		waits |= has_stuck_entry(unseen, wanted, at);

	struct tables *served =
		suit || !unseen->graph->exits.count ? NULL : serving_unseen(unseen, wanted);
	const struct tables *goal = served ? served : wanted;
	bool feared = !allows_loops && unseen->hides_traffic && passage_is_feared(unseen, goal);

	if (suit && !waits && !feared)
		return (struct attainable){ NULL };

	struct attainable best = attempt(unseen, goal, false, allows_loops);

	if (best.fencing.withdrawn && waits) {
		struct attainable mended = attempt(unseen, goal, true, allows_loops);
		bool is_better = mended.fencing.cut <= best.fencing.cut;

		tables_release(is_better ? best.tables : mended.tables);
		best = is_better ? mended : best;
	}
	tables_release(served);
	best.waits = waits;
	return best;
}
