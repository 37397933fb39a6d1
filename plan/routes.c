/* Resolves the routing policy against the fabric, and routes by it. */
#include "plan/fixed_tables.h"
#include "plan/steps.h"
#include "routing/jobs/overlay.h"

static void avoid_cable(struct fabric *fabric, struct port *port)
{
	if (port->peer == NO_INDEX)
		return;
	port->avoid |= AVOID_POLICY;
	port_peer(fabric, port)->avoid |= AVOID_POLICY;
}

/* What is to be avoided may well be switched off, so a name that is not found only warns. */
static void mark_avoided(struct fabric *fabric, const struct routing_policy *policy,
			 struct plan *plan)
{
	if (!plan->settled)
		VEC_FOREACH (port, &fabric->ports)
			port->avoid &= ~AVOID_POLICY;
	VEC_FOREACH (avoided, &policy->avoid) {
		uint32_t node, port;
		struct error error;

		if (!fabric_resolve_place(fabric, avoided->text, &node, &port, &error)) {
			plan_warn(plan, "%snothing to avoid: %s", place_prefix(avoided->place).text,
				  error.text);
		} else if (port != NO_INDEX) {
			avoid_cable(fabric, fabric_port(fabric, port));
		} else {
			FOR_EACH_PORT (each, fabric, fabric_node(fabric, node))
				if (port_peer_switch(fabric, each) != NO_INDEX)
					avoid_cable(fabric, each);
		}
	}
}

/* Gives the set's switches as switch indices, or else its host ports. */
static index_vec resolve(const struct host_set *set, const struct host_index *index,
			 const struct fabric *fabric, bool switches)
{
	SCRATCH index_vec ports = { 0 };
	index_vec chosen = { 0 };

	host_set_resolve(set, index, &ports);
	VEC_FOREACH (port, &ports) {
		const struct node *node = port_node(fabric, fabric_port(fabric, *port));

		if ((node->type == NODE_SWITCH) == switches && !fabric_port(fabric, *port)->vport)
			VEC_PUSH(&chosen, switches ? node->switch_index : *port);
	}
	return chosen;
}

static void resolve_hosts(const struct fabric *fabric, const struct routing_policy *policy,
			  struct routing_options *options, struct plan *plan)
{
	if (!policy->roots.count && !policy->order.count && !policy->storage.count &&
	    !policy->compute.count)
		return;

	struct host_index *index = host_index_create(fabric);
	options->roots = resolve(&policy->roots, index, fabric, true);
	options->host_order = resolve(&policy->order, index, fabric, false);
	options->storage = resolve(&policy->storage, index, fabric, false);
	options->compute = resolve(&policy->compute, index, fabric, false);
	host_index_destroy(index);
	if (policy->roots.count && !options->roots.count)
		plan_warn(plan,
			  "%snone of the roots is a switch of this fabric, so they are found as if "
			  "none were given",
			  place_prefix(policy->roots.items[0].place).text);
}

static void route_jobs(const struct plan_input *input, const struct reroute_input *update,
		       struct plan *plan)
{
	struct ledger *ledger = ledger_follow(input->ledger, update, &plan->reroute);

	if (overlay_may_go_on(ledger, input->ledger, update, &plan->reroute)) {
		struct roster *roster = roster_create(input->fabric);
		SCRATCH job_layout_vec jobs = { 0 };
		SCRATCH_ARENA(arena);

		VEC_FOREACH (job, &input->jobs)
			VEC_PUSH(&jobs, roster_place(roster, job, &arena, NULL));
		roster_destroy(roster);
		overlay_jobs(ledger, &jobs, update, &plan->reroute);
	}
	plan->ledger = ledger_close(ledger, plan->reroute.routing.tables, input->jobs.count);
}

static bool update(struct plan_input *input, const struct routing_options *options,
		   struct tables *fixed, struct plan *plan, struct error *error)
{
	struct reroute_input reroute = {
		.fabric = input->fabric,
		.options = options,
		.previous = input->previous,
		.memory = input->memory,
		.from_scratch = input->from_scratch,
		.repair_only = input->repair_only,
		.looks_ahead = input->looks_ahead,
		.fixed = fixed,
		.groundwork = input->groundwork,
		.thorough = input->thorough,
	};

	if (!routing_update(&reroute, &plan->reroute, error))
		return false;
	if (input->jobs.count || input->ledger)
		route_jobs(input, &reroute, plan);
	return true;
}

static bool take_file(struct plan_input *input, const struct routing_options *options,
		      struct plan *plan, struct error *error)
{
	struct routing fixed;

	if (!route_from_file(input->fabric, &input->policy->routing, &fixed, error))
		return false;
	if (!update(input, options, fixed.tables, plan, error)) {
		tables_release(fixed.tables);
		return false;
	}
	tables_release(plan->reroute.routing.tables);
	plan->reroute.routing = fixed;
	return true;
}

/* The list is tried in three parts: the engines before "file", the file, and those after it. */
static bool try_in_turn(struct plan_input *input, struct routing_options *options,
			const char **engines, struct plan *plan, struct error *error)
{
	const char **file = engines;

	options->engines = engines;
	while (*file && strcmp(*file, "file") != 0)
		file++;
	if (!*file)
		return update(input, options, NULL, plan, error);
	*file = NULL;
	if (*engines && update(input, options, NULL, plan, error))
		return true;
	if (*engines)
		plan_warn(plan, "falling back on the tables file: %s", error->text);
	if (take_file(input, options, plan, error))
		return true;
	if (!file[1])
		return false;
	plan_warn(plan, "falling back on the engine \"%s\": %s", file[1], error->text);
	return try_in_turn(input, options, file + 1, plan, error);
}

bool plan_routes(struct plan_input *input, struct plan *plan, struct error *error)
{
	const struct routing_policy *policy = &input->policy->routing;
	const char **engines = ARENA_NEW(&plan->arena, const char *, policy->engines.count + 2);
	struct routing_options options = {
		.held = input->ledger ? input->ledger->held : NULL,
		.allow_credit_loops = policy->allow_credit_loops,
		.progress = input->progress,
		.progress_context = input->progress_context,
	};

	if (input->engine)
		engines[0] = input->engine;
	else
		memcpy(engines, policy->engines.items, policy->engines.count * sizeof(*engines));
	mark_avoided(input->fabric, policy, plan);
	resolve_hosts(input->fabric, policy, &options, plan);

	bool routed = try_in_turn(input, &options, engines, plan, error);
	VEC_FREE(&options.roots);
	VEC_FREE(&options.host_order);
	VEC_FREE(&options.storage);
	VEC_FREE(&options.compute);
	return routed;
}
