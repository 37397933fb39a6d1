/* An update finds what changed (change.c), mends the routes that this broke (patch.c), has the
 * result proved, and works out how to write it (order.c). The engines run only when there is
 * nothing to keep, when mending cannot avoid a credit loop, or for a review (review.c). */
#include "routing/repair/repair.h"

#include "base/clock.h"
#include "fabric/names.h"
#include "routing/repair/order.h"
#include "routing/repair/review.h"
#include "routing/repair/unseen.h"
#include "routing/verify/verify.h"

#include <stdio.h>
#include <string.h>

struct routing_memory {
	struct routing routing; /* the update's own result */
	struct home *home;
	struct baseline *baseline;
	bool own_routes;   /* the home was planned, not adopted */
	bool owes_restore; /* something returned while only repairs were allowed */
	bool went_home; /* its writes were for balance, and are still owed if they were cut short */
	uint32_t arrivals; /* host LIDs that were fitted in since the last review */
};

struct update {
	const struct reroute_input *input;
	struct change change;
	struct reroute *reroute;
	bool owes_restore;
	struct baseline *baseline; /* of the result */
};

/* Takes over a reference to `home`. */
static struct routing_memory *remember(struct reroute *reroute, struct home *home, bool own_routes)
{
	reroute->memory = NEW(struct routing_memory);
	*reroute->memory =
		(struct routing_memory){ reroute->routing, home, .own_routes = own_routes };
	tables_retain(reroute->routing.tables);
	return reroute->memory;
}

static void add_note(struct reroute *reroute, const char *what, const char *why)
{
	size_t used = strlen(reroute->note);

	snprintf(reroute->note + used, sizeof(reroute->note) - used, "%s%s: %s", used ? "; " : "",
		 what, why);
}

/* Goes before the other notes, so that a long reason cannot push it out. */
static void add_warning(struct reroute *reroute, const char *why)
{
	struct error note;

	error_set(&note, "no order of writes that is safe throughout was found: %s%s%s", why,
		  *reroute->note ? "; " : "", reroute->note);
	snprintf(reroute->note, sizeof(reroute->note), "%.*s", (int)sizeof(reroute->note) - 1,
		 note.text);
}

/* `turns` is as order_writes left it. */
static bool order_is_safe(const struct update *update, const struct write_order *order,
			  const struct tables *wanted, struct turns *turns, struct error *error)
{
	const struct change *change = &update->change;

	if (order->unsafe_lids)
		return FAIL(error,
			    "the old and new routes to %u LIDs could form a credit loop until all "
			    "are written",
			    order->unsafe_lids);
	if (order->stuck_in_loop)
		return FAIL(error,
			    "the routes that must stay while a switch takes no writes could form "
			    "a credit loop");

	const struct node *unread = unseen_table(&change->now, change->installed);
	if (unread)
		return FAIL(error,
			    "the routes could form a credit loop with those of %s, whose table "
			    "could not be read",
			    node_label(change->now.fabric, unread).text);

	const struct port *port =
		unseen_risk(&change->now, change->installed, wanted, order->staged ? NULL : turns);
	return !port ||
	       FAIL(error,
		    "the routes could form a credit loop with traffic through %s, which is "
		    "Active while its far end is unknown",
		    port_label(change->now.fabric, port).text);
}

/* `survey` is that of the wanted tables. */
static void plan_writes(struct update *update, const struct tables *wanted, struct survey *survey)
{
	struct reroute *reroute = update->reroute;
	struct turns *turns = survey->has_credit_loop ? NULL : &survey->turns;

	update->baseline = baseline_create(survey);
	if (turns && !admit_routes_over_avoided(&update->change.now, wanted, turns))
		turns = NULL;

	struct write_order order =
		order_writes(&update->change.now, update->change.installed, wanted, turns);
	struct error why;

	reroute->writes = order.writes;
	reroute->entries_moved = order.entries_moved;
	if (turns && !order_is_safe(update, &order, wanted, turns, &why))
		add_warning(reroute, why.text);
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

	reroute->routing = replacement->routing;
	reroute->routing.tables = tables_retain(replacement->widened);
	remember(reroute, home_create(&update->change.now, replacement->widened), true)->went_home =
		true;
	plan_writes(update, replacement->widened, &replacement->survey);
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
	}
	replacement_free(&fresh);
	return better;
}

static void adopt(struct update *update, const struct patch *patch)
{
	struct reroute *reroute = update->reroute;
	struct error fault;

	snprintf(reroute->routing.engine, sizeof(reroute->routing.engine), "adopted");
	snprintf(reroute->routing.reason, sizeof(reroute->routing.reason),
		 "the routes that the switches held were kept");
	if (reroute->writes.count &&
	    !verify_routes(update->input->fabric, update->change.installed, NULL, &fault))
		add_note(reroute, "the installed routes were kept, but some needed mending",
			 fault.text);
	remember(reroute, home_create(&update->change.now, patch->tables), false);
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
	struct routing_memory *memory = remember(update->reroute, home, past->own_routes);
	memory->owes_restore = owes_restore;
	memory->went_home = returned && !owes_restore;
	memory->arrivals = arrivals;
}

/* Installs the patch, or a fresh plan if a review prefers that. */
static bool use_patch(struct update *update, const struct patch_request *request,
		      struct patch *patch, struct error *error)
{
	const struct routing_memory *past = update->input->memory;
	struct reroute *reroute = update->reroute;
	uint32_t arrivals = past ? past->arrivals + patch->arrivals : 0;

	if (past && !update->input->repair_only) {
		bool due = review_is_due(request, patch, arrivals, past->own_routes);

		if ((due || review_sees_new_cable(request)) && review(update, request, patch, due))
			return true;
		arrivals = due ? 0 : arrivals;
	}

	struct routing proved = { patch->tables };
	if (!routing_prove(update->input->fabric, request->options->allow_credit_loops, &proved,
			   error))
		return FAIL(error, "the mended tables were refused: %s", error->text);
	reroute->routing = proved;
	plan_writes(update, patch->tables, &patch->survey);
	if (!reroute->writes.count) {
		tables_release(patch->tables);
		patch->tables = tables_retain(update->change.installed);
	}
	reroute->routing.tables = tables_retain(patch->tables);
	if (past)
		carry_on(update, patch, arrivals);
	else
		adopt(update, patch);
	return true;
}

static bool holds_routes(const struct tables *tables)
{
	for (size_t i = 0; i < (size_t)tables->switch_count * tables->stride; i++)
		if (tables->ports[i] != NO_ROUTE && tables->ports[i] != 0)
			return true;
	return false;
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
		.proved = proved,
	};
	struct patch patch;
	struct error why;

	if (!holds_routes(update->change.installed))
		return replace_all(update, NULL, error);

	bool patched =
		patch_tables(&request, &patch, &why) && use_patch(update, &request, &patch, &why);
	patch_free(&patch);
	return patched || replace_all(update, why.text, error);
}

static void keep_all(const struct routing_memory *past, struct reroute *reroute)
{
	reroute->routing = past->routing;
	reroute->routing.verify_seconds = 0;
	tables_retain(past->routing.tables);
	remember(reroute, home_retain(past->home), past->own_routes);
	reroute->memory->baseline = baseline_retain(past->baseline);
	reroute->memory->owes_restore = past->owes_restore;
	reroute->memory->arrivals = past->arrivals;
}

static bool start_cold(const struct reroute_input *input, struct reroute *reroute,
		       struct error *error)
{
	struct graph graph;
	struct survey survey;

	if (!route_anew(input, &reroute->routing, error))
		return false;
	graph_init_with_lids(&graph, input->fabric, reroute->routing.tables->top_lid);
	remember(reroute, home_create(&graph, reroute->routing.tables), true)->went_home = true;
	survey_tables(&survey, &graph, reroute->routing.tables,
		      (struct survey_scope){ .skips_health = true });
	reroute->memory->baseline = baseline_create(&survey);
	survey_free(&survey);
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

	change_init(&update.change, input->fabric, input->previous,
		    proved && !replaces && !catches_up);
	if (past && !update.change.matters)
		keep_all(past, reroute);
	else if (replaces)
		done = replace_all(&update, NULL, error);
	else
		done = repair(&update, proved, error);
	if (update.baseline)
		reroute->memory->baseline = update.baseline;
	change_free(&update.change);
	reroute->routing.route_seconds =
		stopwatch_seconds() - began - reroute->routing.verify_seconds;
	return done;
}

bool reroute_owes_balance(const struct reroute *reroute)
{
	return reroute->memory && reroute->memory->owes_restore;
}

void reroute_free(struct reroute *reroute)
{
	if (reroute->memory) {
		tables_release(reroute->memory->routing.tables);
		home_release(reroute->memory->home);
		baseline_release(reroute->memory->baseline);
		free(reroute->memory);
	}
	tables_release(reroute->routing.tables);
	VEC_FREE(&reroute->writes);
	*reroute = (struct reroute){ 0 };
}
