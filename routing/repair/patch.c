#include "routing/repair/patch.h"

#include "fabric/names.h"
#include "routing/repair/column.h"
#include "routing/repair/mend.h"
#include "routing/verify/verify.h"

enum { MAX_RETRIES = 8 };

/* `first_walk` notes from where each switch was first reached. */
static void break_loops(const struct graph *graph, struct tables *tables, unsigned lid,
			const uint8_t *entries, uint32_t *first_walk)
{
	memset(first_walk, 0xff, graph->switch_count * sizeof(*first_walk));
	for (uint32_t start = 0; start < graph->switch_count; start++) {
		for (uint32_t at = start; first_walk[at] == NO_INDEX;) {
			uint32_t egress = graph_egress(graph, at, entries[at * LFT_BLOCK]);

			first_walk[at] = start;
			if (egress == NO_INDEX)
				break;
			at = graph->channels[egress].to;
			if (first_walk[at] == start)
				tables_row(tables, graph->channels[egress].from)[lid] = NO_ROUTE;
		}
	}
}

/* Entries for LIDs that nobody owns stay in the tables, so that a host that returns costs no write.
 * New cables can bend them into a loop, in which a packet for the absent host would never end. */
static void break_stale_loops(const struct graph *graph, struct tables *tables)
{
	SCRATCH_ARENA(scratch);
	uint8_t *tile = ARENA_NEW(&scratch, uint8_t, graph->switch_count * LFT_BLOCK);
	uint32_t *first_walk = ARENA_NEW(&scratch, uint32_t, graph->switch_count),
		 loaded = NO_INDEX;

	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		if (graph->destinations[lid].kind != TO_NOBODY)
			continue;
		if (loaded != lid / LFT_BLOCK)
			tile_load(tile, tables, loaded = lid / LFT_BLOCK);
		break_loops(graph, tables, lid, tile + lid % LFT_BLOCK, first_walk);
	}
}

/* Whether more can be wrong with the tables than what leads into a lost cable. */
static bool may_be_anyhow(const struct patch_request *request)
{
	return !request->proved || request->restores || request->change->gained ||
	       request->change->renewed;
}

static struct tables *starting_tables(const struct patch_request *request)
{
	const struct change *change = request->change;
	struct tables *tables = tables_resized(change->installed, change->now.top_lid);

	if (request->restores)
		home_restore(request->home, &change->now, tables, request->options->held);
	if (request->home && may_be_anyhow(request))
		break_stale_loops(&change->now, tables);
	return tables;
}

/* The stale routes of a host that returns, or of a switch that gets its first host, were no part of
 * the last proof. If they close a credit loop, they are admitted one by one like new ones. */
static void survey_all(const struct patch_request *request, struct patch *patch)
{
	const struct change *change = request->change;
	struct survey_scope scope = { .suspect_lids =
					      may_be_anyhow(request) ? NULL : change->suspect };

	survey_tables(&patch->survey, &change->now, patch->tables, scope);
	if (!patch->survey.has_credit_loop || !request->home ||
	    request->options->allow_credit_loops)
		return;
	scope.trusted_senders = change->was_sender;
	scope.trusted_lids = change->stayed;
	survey_free(&patch->survey);
	survey_tables(&patch->survey, &change->now, patch->tables, scope);
}

static void find_new_lids(const struct patch_request *request, struct patch *patch)
{
	const struct graph *graph = &request->change->now;
	const struct home *home = request->home;

	patch->is_new = NEW_ARRAY(bool, graph->top_lid + 1u);
	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		if (patch->survey.health[lid] != LID_STRANDED ||
		    (home && home_knows_lid(home, graph, lid)))
			continue;
		patch->is_new[lid] = true;
		patch->arrivals += !home || !request->change->stayed[lid];
	}
}

static bool fail_for_credit_loop(const struct graph *graph, const struct tables *tables,
				 struct error *error)
{
	struct proof proof;

	verify_routes(graph->fabric, tables, &proof, error);
	return FAIL(error, "the routes that could stay are unsound: %s",
		    proof.credit_loop ? proof.loop.text : error->text);
}

static bool fail_for_route(const struct graph *graph, const struct mending *mending,
			   struct error *error)
{
	const struct fabric *fabric = graph->fabric;
	const struct destination *destination = &graph->destinations[mending->stuck_lid];
	const struct node *last = switch_node(fabric, destination->last_switch);
	const struct port *host =
		port_peer(fabric, node_port(fabric, last, destination->last_port));

	return FAIL(error, "every way left from %s to %s would close a credit loop",
		    node_label(fabric, switch_node(fabric, mending->stuck_sender)).text,
		    port_label(fabric, host).text);
}

static bool prepare(const struct patch_request *request, bool retrying, struct patch *patch,
		    struct error *error)
{
	const struct graph *graph = &request->change->now;
	bool has_baseline = request->baseline && request->change->only_lost && !retrying;
	bool revises = has_baseline && !may_be_anyhow(request) && !request->thorough;

	*patch = (struct patch){ .tables = revises ? change_revise(request->change)
						   : starting_tables(request) };
	if (has_baseline)
		baseline_survey(request->baseline, request->change, &patch->survey);
	else
		survey_all(request, patch);
	find_new_lids(request, patch);
	if (patch->arrivals > graph->host_lids / 2)
		return FAIL(error, "%u of %u host LIDs have no routes yet", patch->arrivals,
			    graph->host_lids);
	if (patch->survey.has_credit_loop && !request->options->allow_credit_loops)
		return fail_for_credit_loop(graph, patch->tables, error);
	return true;
}

/* The turns that one detour takes can leave none for a later one. Then that one goes first. */
bool patch_tables(const struct patch_request *request, struct patch *patch, struct error *error)
{
	struct mending mending = { .installed =
					   request->restores ? request->change->installed : NULL };
	bool mended = false;

	while (prepare(request, mending.urgent_lids.count, patch, error)) {
		index_vec *urgent = &mending.urgent_lids;

		mending.tables = patch->tables;
		mending.keeps_gaps = request->proved ? request->change->has_table : NULL;
		mending.lost = patch->tables->origin ? &request->change->lost : NULL;
		mending.is_new = patch->is_new;
		mending.routes_placed = 0;
		mended = mend_tables(&patch->survey, &mending);
		if (mended)
			break;
		if (urgent->count == MAX_RETRIES ||
		    (urgent->count && urgent->items[urgent->count - 1] == mending.stuck_lid)) {
			fail_for_route(&request->change->now, &mending, error);
			break;
		}
		VEC_PUSH(urgent, mending.stuck_lid);
		patch_free(patch);
	}
	patch->routes_placed = mending.routes_placed;
	VEC_FREE(&mending.urgent_lids);
	return mended;
}

void patch_free(struct patch *patch)
{
	tables_release(patch->tables);
	survey_free(&patch->survey);
	free(patch->is_new);
}
