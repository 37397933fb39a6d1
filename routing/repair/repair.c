/* An update finds what changed (change.c), mends the routes that this broke (patch.c), has the
 * result proved, and works out how to write it (order.c). The engines run only when there is
 * nothing to keep, when mending cannot avoid a credit loop, or for a review (review.c). */
#include "routing/repair/repair.h"

#include "base/clock.h"
#include "routing/repair/memory.h"
#include "routing/repair/order.h"
#include "routing/repair/review.h"
#include "routing/verify/verify.h"

#include <stdio.h>
#include <string.h>

struct update {
	const struct reroute_input *input;
	struct change change;
	struct reroute *reroute;
	bool owes_restore;
	bool may_review, reviewed; /* the latter if a fresh plan was preferred */
};

static void add_note(struct reroute *reroute, const char *what, const char *why)
{
	size_t used = strlen(reroute->note);

	snprintf(reroute->note + used, sizeof(reroute->note) - used, "%s%s: %s", used ? "; " : "",
		 what, why);
}

/* `survey` is that of the wanted tables, and gains the turns of the way there. */
static struct write_order order_for(const struct update *update, const struct tables *wanted,
				    struct survey *survey)
{
	struct turns *turns = survey->has_credit_loop ? NULL : &survey->turns;

	if (turns && !admit_routes_over_avoided(&update->change.now, wanted, turns))
		turns = NULL;
	return order_writes(&update->change, wanted, turns,
			    update->reroute->routing.has_credit_loop);
}

/* Tables that owe nothing to the installed ones. */
struct replacement {
	struct routing routing;
	struct tables *widened; /* to the size of the installed ones */
	struct survey survey;
};

/* Takes over the routing. */
static void replacement_init(struct replacement *replacement, const struct graph *graph,
			     const struct routing *routing)
{
	replacement->routing = *routing;
	replacement->widened = routing->tables->top_lid == graph->top_lid
				       ? tables_retain(routing->tables)
				       : tables_resized(routing->tables, graph->top_lid);
	survey_tables(&replacement->survey, graph, replacement->widened,
		      (struct survey_scope){ .skips_health = true });
}

static void replacement_free(struct replacement *replacement)
{
	tables_release(replacement->routing.tables);
	tables_release(replacement->widened);
	survey_free(&replacement->survey);
}

static void install(struct update *update, struct replacement *replacement)
{
	struct reroute *reroute = update->reroute;

	reroute->is_fresh = true;
	reroute->routing = replacement->routing;
	reroute->routing.tables = tables_retain(replacement->widened);
	reroute_remember(reroute, home_create(&update->change.now, replacement->widened), true)
		->went_home = true;
	reroute->memory->baseline = baseline_create(&replacement->survey);
	reroute->order = order_for(update, replacement->widened, &replacement->survey);
}

static bool route_anew(const struct reroute_input *input, struct routing *routing,
		       struct error *error)
{
	if (!input->fixed)
		return routing_compute(input->fabric, input->options, routing, error);
	*routing = (struct routing){ tables_retain(input->fixed), "file",
				     "read from the tables file" };
	return true;
}

/* `why` is for the log, or NULL. */
static bool replace_all(struct update *update, const char *why, struct error *error)
{
	struct replacement replacement;
	struct routing routing;

	if (!route_anew(update->input, &routing, error))
		return false;
	if (why)
		add_note(update->reroute, "routed from scratch", why);
	replacement_init(&replacement, &update->change.now, &routing);
	install(update, &replacement);
	replacement_free(&replacement);
	return true;
}

/* Returns whether a fresh plan was installed in place of the patch. */
static bool review(struct update *update, const struct patch_request *request,
		   const struct patch *patch, bool judge_throughput)
{
	struct replacement fresh;
	struct routing routing;
	struct error why;

	if (!route_anew(update->input, &routing, &why))
		return false;
	replacement_init(&fresh, &update->change.now, &routing);

	bool better = review_finds_unfair_share(request, patch, &fresh.survey, &why) ||
		      (judge_throughput &&
		       review_finds_lost_throughput(request, patch, fresh.widened, &why));
	if (better) {
		add_note(update->reroute, "routed from scratch", why.text);
		install(update, &fresh);
		update->reviewed = true;
	}
	replacement_free(&fresh);
	return better;
}

static bool review_idle_cables(struct update *update, const struct patch_request *request,
			       const struct patch *patch)
{
	struct patch_request next = *request;
	bool has_idle_cable;
	struct home *home = home_adopt(&update->change.now, update->change.installed, patch->tables,
				       patch->survey.loads, &has_idle_cable);

	next.home = home;
	next.restores = true;

	bool replaced = has_idle_cable && review(update, &next, patch, false);
	home_release(home);
	return replaced;
}

static void adopt(struct update *update, const struct patch *patch)
{
	struct reroute *reroute = update->reroute;
	struct error fault;

	snprintf(reroute->routing.engine, sizeof(reroute->routing.engine), "adopted");
	snprintf(reroute->routing.reason, sizeof(reroute->routing.reason),
		 "the routes found in the switches were kept");
	if (reroute->order.writes.count &&
	    !verify_routes(update->input->fabric, update->change.installed, NULL, &fault))
		add_note(reroute, "the installed routes were kept, but some needed mending",
			 fault.text);

	bool has_idle_cable;
	struct home *home = home_adopt(&update->change.now, update->change.installed, patch->tables,
				       patch->survey.loads, &has_idle_cable);
	reroute_remember(reroute, home, false)->owes_restore = has_idle_cable;
}

static void carry_on(struct update *update, const struct patch *patch, uint32_t arrivals)
{
	const struct routing_memory *past = update->input->memory;
	struct routing *routing = &update->reroute->routing;
	bool returned = update->change.gained || update->owes_restore;
	bool owes_restore = returned && update->input->repair_only;

	memcpy(routing->engine, past->routing.engine, sizeof(routing->engine));
	memcpy(routing->reason, past->routing.reason, sizeof(routing->reason));

	struct home *home = owes_restore ? home_retain(past->home)
					 : home_extend(past->home, &update->change.now,
						       patch->tables, patch->is_new, returned);
	struct routing_memory *memory = reroute_remember(update->reroute, home, past->own_routes);
	memory->owes_restore = owes_restore;
	memory->went_home = returned && !owes_restore;
	memory->arrivals = arrivals;
}

static bool prove_patch(const struct update *update, struct routing *routing, struct error *error)
{
	const struct reroute_input *input = update->input;
	const struct groundwork *groundwork = update->change.groundwork;
	double began = stopwatch_seconds();

	update->reroute->proved_in_part =
		groundwork && groundwork->record &&
		verify_revision(groundwork->record, input->fabric, routing->tables);
	routing->verify_seconds = stopwatch_seconds() - began;
	return update->reroute->proved_in_part ||
	       routing_prove(input->fabric, input->options->allow_credit_loops, routing, error);
}

/* Installs the patch, or a fresh plan if a review prefers that. */
static bool use_patch(struct update *update, const struct patch_request *request,
		      struct patch *patch, struct error *error)
{
	const struct routing_memory *past = update->input->memory;
	struct reroute *reroute = update->reroute;
	uint32_t arrivals = past ? past->arrivals + patch->arrivals : 0;

	if (!past && update->input->looks_ahead && !update->input->repair_only &&
	    review_idle_cables(update, request, patch))
		return true;
	if (past && update->may_review) {
		bool due = review_is_due(request, patch, arrivals, past->own_routes);

		if ((due || review_sees_new_cable(request)) && review(update, request, patch, due))
			return true;
		arrivals = due ? 0 : arrivals;
	}

	struct routing proved = { patch->tables };
	if (!prove_patch(update, &proved, error))
		return FAIL(error, "the mended tables were refused: %s", error->text);
	reroute->routing = proved;
	reroute->restored = request->restores;

	struct baseline *baseline = baseline_create(&patch->survey);
	reroute->order = order_for(update, patch->tables, &patch->survey);
	if (!reroute->order.writes.count && !update->change.installed->viewed) {
		tables_release(patch->tables);
		patch->tables = tables_retain(update->change.installed);
	}
	reroute->routing.tables = tables_retain(patch->tables);
	if (past)
		carry_on(update, patch, arrivals);
	else
		adopt(update, patch);
	reroute->memory->baseline = baseline;
	return true;
}

static bool holds_routes(const struct tables *tables)
{
	for (uint32_t at = 0; at < tables->switch_count; at++)
		for (unsigned lid = 0; lid < tables->stride; lid++)
			if (tables_row(tables, at)[lid] != NO_ROUTE &&
			    tables_row(tables, at)[lid] != 0)
				return true;
	return false;
}

static bool try_patch(struct update *update, const struct patch_request *request, struct error *why)
{
	struct patch patch;
	bool patched =
		patch_tables(request, &patch, why) && use_patch(update, request, &patch, why);

	patch_free(&patch);
	return patched;
}

static uint64_t harm_of(const struct reroute *reroute)
{
	return reroute->order.gap + reroute->order.cut;
}

/* Takes an unreviewed patch in place of the reroute, if that interrupts less traffic. */
static bool prefer_patch(const struct update *update, const struct patch_request *request)
{
	struct reroute reroute = { 0 };
	struct update other = *update;

	other.reroute = &reroute;
	other.may_review = false;
	if (!try_patch(&other, request, &(struct error){ 0 }) ||
	    harm_of(&reroute) >= harm_of(update->reroute)) {
		reroute_free(&reroute);
		return false;
	}
	reroute_free(update->reroute);
	*update->reroute = reroute;
	return true;
}

static void balance_gently(struct update *update, struct tables *goal)
{
	const struct routing_options *options = update->input->options;
	const struct graph *graph = &update->change.now;
	struct reroute *reroute = update->reroute;
	struct write_order repairs = reroute->order;
	struct tables *gentle = order_go_on(&reroute->order, &update->change,
					    reroute->routing.tables, goal, options);

	/* A home that a review has found wanting is no place to come back to. */
	if (reroute_end_with(update->input, reroute, graph, gentle, NULL, &repairs) &&
	    update->reviewed && !options->held &&
	    !home_misses_a_cable(reroute_home(reroute), graph))
		reroute_set_home(reroute, home_create(graph, gentle));
}

/* The reroute's tables, for the caller to release, if it pays to go as far towards them as is
 * harmless. Half of a fresh plan is worse than none, so most of that must be within reach. */
static struct tables *worthy_goal(const struct reroute *reroute, bool is_patch)
{
	enum { MOVES_FOR_EACH_HELD_BACK = 20 };
	const struct write_order *order = &reroute->order;

	return order->gap && !order->stops_short &&
			       (is_patch ||
				order->gap * MOVES_FOR_EACH_HELD_BACK < order->entries_moved)
		       ? tables_retain(reroute->routing.tables)
		       : NULL;
}

/* Balance is no reason to interrupt traffic. So a fresh plan gives way to the home's routes, and
 * those to a mere repair. What can then move for balance without harm still does. */
static void spare_traffic(struct update *update, struct patch_request request, bool is_patch)
{
	struct reroute *reroute = update->reroute;
	struct tables *goal = worthy_goal(reroute, is_patch);
	bool spared = update->reviewed && prefer_patch(update, &request);

	if (spared && !goal)
		goal = worthy_goal(reroute, true);
	if (request.restores && harm_of(reroute)) {
		request.restores = false;
		spared |= prefer_patch(update, &request);
	}
	if (spared && !reroute->order.stops_short)
		balance_gently(update, goal);
	if (spared)
		add_note(reroute, "routes moved for balance only where no packet is lost",
			 "`ibfm rebalance` moves the others");
	tables_release(goal);
}

static bool repair(struct update *update, bool proved, struct error *error)
{
	const struct reroute_input *input = update->input;
	const struct routing_memory *past = input->memory;
	struct patch_request request = {
		.change = &update->change,
		.options = input->options,
		.home = past ? past->home : NULL,
		.baseline = past ? past->baseline : NULL,
		.restores = past && !input->repair_only &&
			    (update->change.gained || update->owes_restore),
		.thorough = input->thorough,
		.proved = proved,
	};
	struct error why;

	if (!holds_routes(update->change.installed))
		return replace_all(update, NULL, error);
	update->may_review = past && !input->repair_only;

	bool patched = try_patch(update, &request, &why);
	if (!patched && !replace_all(update, why.text, error))
		return false;
	if (harm_of(update->reroute))
		spare_traffic(update, request, patched && !update->reviewed);
	return true;
}

static void keep_all(const struct routing_memory *past, struct reroute *reroute)
{
	reroute->routing = past->routing;
	reroute->routing.verify_seconds = 0;
	tables_retain(past->routing.tables);
	reroute_remember(reroute, home_retain(past->home), past->own_routes);
	reroute->memory->baseline = baseline_retain(past->baseline);
	reroute->memory->owes_restore = past->owes_restore;
	reroute->memory->arrivals = past->arrivals;
}

static bool start_cold(const struct reroute_input *input, struct reroute *reroute,
		       struct error *error)
{
	struct graph graph;

	if (!route_anew(input, &reroute->routing, error))
		return false;
	reroute->is_fresh = true;
	graph_init_with_lids(&graph, input->fabric, reroute->routing.tables->top_lid);
	reroute_remember(reroute, home_create(&graph, reroute->routing.tables), true)->went_home =
		true;
	reroute->memory->baseline = baseline_of(&graph, reroute->routing.tables);
	graph_free(&graph);
	return true;
}

bool routing_update(const struct reroute_input *input, struct reroute *reroute, struct error *error)
{
	const struct routing_memory *past = input->memory;
	struct update update = { .input = input, .reroute = reroute };
	double began = stopwatch_seconds();
	bool replaces = input->from_scratch || input->fixed, done = true;

	*reroute = (struct reroute){ 0 };
	if (!input->previous || !input->fabric->switches.count)
		return start_cold(input, reroute, error);

	bool written = past && past->routing.tables == input->previous->tables;
	bool proved =
		written && (!past->routing.has_credit_loop || input->options->allow_credit_loops);

	update.owes_restore = past && (past->owes_restore || (past->went_home && !written));

	bool catches_up = update.owes_restore && !input->repair_only;

	change_init(&update.change, input->fabric, input->previous, input->groundwork,
		    proved && !replaces && !catches_up);
	if (past && !update.change.matters)
		keep_all(past, reroute);
	else if (replaces)
		done = replace_all(&update, NULL, error);
	else
		done = repair(&update, proved, error);
	change_free(&update.change);
	reroute->routing.route_seconds =
		stopwatch_seconds() - began - reroute->routing.verify_seconds;
	return done;
}
