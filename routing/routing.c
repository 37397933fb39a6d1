#include "routing/routing.h"

#include "base/clock.h"
#include "fabric/components.h"
#include "routing/contest.h"
#include "routing/general/engine.h"
#include "routing/tree/tree.h"
#include "routing/verify/verify.h"

#include <stdio.h>
#include <string.h>

static const struct engine *const engines[] = { &tree_engine, &general_engine, &updown_engine };

static const struct engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(engines); i++)
		if (!strcmp(engines[i]->name, name))
			return engines[i];
	return NULL;
}

bool routing_check_engine(const char *name, struct error *error)
{
	if (!strcmp(name, "auto") || find_engine(name))
		return true;
	return FAIL(error, "there is no routing engine \"%s\"; use auto, tree, general or updown",
		    name);
}

/* Returns the first engine that fits, or NULL. `story` tells of each that was tried. */
static const struct engine *route_component(const struct graph *graph,
					    const struct routing_options *options,
					    struct contest *contest, struct error *story)
{
	static const char *const automatic[] = { "auto", NULL };
	const char *const *name =
		options->engines && *options->engines ? options->engines : automatic;

	*contest = (struct contest){ 0 };
	for (const char *separator = ""; *name; name++, separator = "; ") {
		const struct engine *engine = find_engine(*name);
		struct error reason;

		if (!engine) {
			engine = contest_run(graph, options, contest, &reason);
		} else if (!engine->route(graph, options, &reason)) {
			error_set(story, "%s%sthe %s engine does not fit: %s", story->text,
				  separator, engine->name, reason.text);
			continue;
		}
		error_set(story, "%s%s%s", story->text, separator, reason.text);
		return engine;
	}
	return NULL;
}

/* The largest component speaks for the fabric. It goes last, so that its scores count all routes.
 */
static bool route_components(const struct fabric *fabric, const graph_vec *graphs,
			     const struct routing_options *options, struct routing *routing,
			     struct error *error)
{
	struct error components, reason = { "there is no switch to route" };
	bool split = components_describe(fabric, &components) > 1;

	snprintf(routing->engine, sizeof(routing->engine), "none");
	for (size_t i = graphs->count; i--;) {
		const struct graph *graph = &graphs->items[i];
		struct error story = { "" };
		const struct engine *engine =
			route_component(graph, options, &routing->contest, &story);

		if (!engine && split)
			return FAIL(error, "in the piece around %s, %s",
				    node_label(fabric, graph_node(graph, 0)).text, story.text);
		if (!engine)
			return FAIL(error, "%s", story.text);
		snprintf(routing->engine, sizeof(routing->engine), "%s", engine->name);
		reason = story;
	}
	if (split)
		error_set(&reason, "%s; in the largest, %s", components.text, reason.text);
	snprintf(routing->reason, sizeof(routing->reason), "%.*s", (int)sizeof(routing->reason) - 1,
		 reason.text);
	return true;
}

static bool check_input(const struct fabric *fabric, const struct routing_options *options,
			struct error *error)
{
	for (const char *const *name = options->engines; name && *name; name++)
		if (!routing_check_engine(*name, error))
			return false;
	VEC_FOREACH (port, &fabric->ports)
		if (port_is_end(fabric, port) &&
		    (!port->lid || port->lid + (1u << port->lmc) - 1 > LID_UNICAST_MAX))
			return FAIL(error, "%s has no unicast LID", port_label(fabric, port).text);
	return true;
}

bool routing_prove(const struct fabric *fabric, bool allow_credit_loops, struct routing *routing,
		   struct error *error)
{
	double began = stopwatch_seconds();
	struct proof proof;
	bool proved = verify_routes(fabric, routing->tables, &proof, error);

	routing->has_credit_loop = proof.credit_loop && proof_all_arrive(&proof);
	routing->verify_seconds = stopwatch_seconds() - began;
	return proved || (allow_credit_loops && routing->has_credit_loop);
}

bool routing_compute(const struct fabric *fabric, const struct routing_options *options,
		     struct routing *routing, struct error *error)
{
	double began = stopwatch_seconds();

	*routing = (struct routing){ 0 };
	if (!check_input(fabric, options, error))
		return false;
	routing->tables = tables_create(fabric->switches.count, fabric_top_lid(fabric));

	graph_vec graphs = graphs_create(fabric, options, routing->tables);
	bool routed = route_components(fabric, &graphs, options, routing, error);

	graphs_free(&graphs);
	routing->route_seconds = stopwatch_seconds() - began;
	if (routed) {
		tables_route_virtual_ports(routing->tables, fabric);
		report_progress(options, "verifying", 0);
		if (routing_prove(fabric, options->allow_credit_loops, routing, error))
			return true;
		error_set(error, "the tables of the %s engine were refused: %s", routing->engine,
			  error->text);
	}
	tables_release(routing->tables);
	routing->tables = NULL;
	return false;
}
