/* The result of `ibfm status`: the core's own members, then what the features add. */
#include "fabric/names.h"
#include "manager/core/cycle.h"

#include <stdio.h>
#include <string.h>

json_t *status_add_problem(json_t *status, enum log_level severity, const char *kind,
			   const char *format, ...)
{
	char text[2048];

	FORMAT_ARGUMENTS(text, format);

	json_t *problem = json_pack("{ss ss so}", "severity", log_level_name(severity), "kind",
				    kind, "text", json_text(text));
	json_array_append_new(json_object_get(status, "problems"), problem);
	return problem;
}

void problem_place(json_t *problem, uint64_t node_guid, unsigned port)
{
	json_object_update_new(problem,
			       json_pack("{so si}", "guid", json_guid(node_guid), "port", port));
}

void status_add_doubt(json_t *status, const char *format, ...)
{
	struct error doubt;

	FORMAT_ARGUMENTS(doubt.text, format);
	json_array_append_new(json_object_get(status, "unknown"), json_text(doubt.text));
}

static void add_sm_problem(void *status, const struct sm_problem *problem)
{
	problem_place(status_add_problem(status,
					 problem->is_warning ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
					 problem->kind, "%s", problem->text),
		      problem->node_guid, problem->port);
}

static json_t *own_port(const struct fabric *live)
{
	if (live->manager_port == NO_INDEX)
		return json_null();

	const struct port *port = fabric_port(live, live->manager_port);
	return json_pack("{so si so si}", "description",
			 json_text(port_node(live, port)->description), "number", port->number,
			 "guid", json_guid(port->guid), "lid", port->lid);
}

static json_t *mad_counters(const struct mad_counters *counters)
{
	return json_pack("{sI sI sI sI sI sI}", "sent", (json_int_t)counters->sent, "sets",
			 (json_int_t)counters->sets, "retried", (json_int_t)counters->retried,
			 "timed_out", (json_int_t)counters->timed_out, "malformed",
			 (json_int_t)counters->malformed, "late_or_duplicate",
			 (json_int_t)counters->unmatched);
}

static void add_plan(json_t *status, const struct plan *plan)
{
	const struct routing *routing = &plan->reroute.routing;

	json_object_set_new(status, "engine", json_text(routing->engine));
	json_object_set_new(status, "engine_reason", json_text(routing->reason));
	if (routing->has_credit_loop)
		status_add_problem(status, LOG_LEVEL_WARNING, "credit-loop",
				   "the tables have a credit loop, which the configuration allows");
	VEC_FOREACH (warning, &plan->warnings)
		status_add_problem(status, LOG_LEVEL_WARNING, "plan", "%s", *warning);
}

json_t *manager_raw_status(struct manager *manager)
{
	const struct fabric *fabric = manager->published ? manager->published->fabric : NULL;
	const char *obstacle = cycle_obstacle(manager->cycle);
	json_t *status = json_pack(
		"{ss ss si si sn so si so s[] s[]}", "role", manager_role_name(manager->role),
		"state", cycle_state_name(manager->cycle), "hosts",
		fabric ? (int)fabric_count_hosts(fabric) : 0, "switches",
		fabric ? (int)fabric->switches.count : 0, "engine", "port",
		own_port(sm_fabric(manager->sm)), "times_up", (int)manager->times_up, "mads",
		mad_counters(mad_engine_counters(manager->engine)), "problems", "unknown");

	if (fabric)
		json_object_set_new(status, "population",
				    population_json(fabric_population(fabric)));
	if (obstacle)
		status_add_problem(status, LOG_LEVEL_ERROR, "blocked", "%s", obstacle);
	sm_each_problem(manager->sm, add_sm_problem, status);
	sm_each_shortfall(manager->sm, add_sm_problem, status);
	if (manager->plan)
		add_plan(status, manager->plan);
	CALL_FEATURES(manager, status, status);
	return status;
}

json_t *manager_status(struct manager *manager)
{
	json_t *status = manager_raw_status(manager);

	CALL_FEATURES(manager, conclude, status);
	return status;
}
