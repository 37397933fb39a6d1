#include "manager/mastership/outlook.h"

#include "fabric/names.h"
#include "fabric/port_tables.h"
#include "routing/score/score.h"

#include <math.h>

#define WAITING_STEP (50 * MILLISECONDS)
#define LEAST_PAUSE (10 * SECONDS)

enum {
	PAUSE_PER_WORK = 50, /* reading all tables, or routing anew, is not to be the main job */
	EXAMPLES = 10,
};

struct outlook {
	struct manager *manager;
	enum { RESTING, READING, PLANNING } phase;
	struct timer wake;
	usec_t began_at, not_before;
	uint64_t generation;	/* of the fabric that `result` is for */
	enum manager_role role; /* that it is for */
	json_t *result;
	VEC(struct command_call *) calls;

	struct trial trial;
	json_t *examined; /* the worker's */
};

static bool pkeys_differ(struct pkey_table a, struct pkey_table b)
{
	for (unsigned i = 0; i < MAX(a.count, b.count); i++)
		if ((i < a.count ? a.keys[i] : 0) != (i < b.count ? b.keys[i] : 0))
			return true;
	return false;
}

static void note_port(json_t *result, const char *kind, const struct fabric *fabric,
		      const struct port *port, const char *change)
{
	json_t *examples = json_object_get(result, "examples");

	json_object_set_new(result, kind, json_integer(json_get_integer(result, kind) + 1));
	if (change && json_array_size(examples) < EXAMPLES)
		json_array_append_new(examples, json_pack("{so ss}", "port",
							  json_text(port_label(fabric, port).text),
							  "change", change));
}

static void compare_port(json_t *result, const struct fabric *installed, const struct port *was,
			 const struct fabric *planned, const struct port *will)
{
	bool is_end = port_is_endpoint(planned, will);

	if (is_end && !was->lid)
		note_port(result, "lids_given", planned, will, NULL);
	else if (is_end && (was->lid != will->lid || was->lmc != will->lmc))
		note_port(result, "lids_changed", planned, will, "another LID");
	if (is_end && will->pkeys &&
	    pkeys_differ(port_pkeys(installed, was), port_pkeys(planned, will)))
		note_port(result, "pkey_tables_changed", planned, will, "other partitions");
	if (will->peer == NO_INDEX)
		return;
	if (will->qos)
		note_port(result, "qos_tables_written", planned, will, NULL);
	if (was->state != PORT_ACTIVE)
		note_port(result, "ports_activated", planned, will, NULL);
	else if (was->mtu != will->mtu || was->vls != will->vls)
		note_port(result, "links_changed", planned, will, "another MTU or number of VLs");
}

static void look_ahead(UNUSED struct trial *trial, struct plan_input *input)
{
	input->looks_ahead = true;
}

static void examine_takeover(struct trial *trial, const struct plan_input *input,
			     const struct plan *plan)
{
	struct outlook *outlook = CONTAINER_OF(trial, struct outlook, trial);
	const struct fabric *planned = plan->subnet->fabric;
	const struct reroute *reroute = &plan->reroute;

	if (!input->previous)
		return;

	const struct fabric *installed = input->previous->fabric;
	outlook->examined = json_pack(
		"{so so sI si si si si si si s[]}", "engine", json_text(reroute->routing.engine),
		"reason", json_text(*reroute->note ? reroute->note : reroute->routing.reason),
		"routes_moved", (json_int_t)reroute->order.entries_moved, "lids_changed", 0,
		"lids_given", 0, "pkey_tables_changed", 0, "qos_tables_written", 0, "links_changed",
		0, "ports_activated", 0, "examples");
	VEC_FOREACH (port, &planned->ports) {
		uint32_t was = port->vport
				       ? fabric_find_end_port(installed, port->guid)
				       : fabric_find_port(installed, port_node(planned, port)->guid,
							  port->number);

		if (was != NO_INDEX)
			compare_port(outlook->examined, installed, fabric_port(installed, was),
				     planned, port);
	}
}

static json_int_t gain_percent(double before, double after)
{
	return before > 0 ? lround(100 * (after / before - 1)) : 0;
}

static void examine_rebalance(struct trial *trial, const struct plan_input *input,
			      const struct plan *plan)
{
	struct outlook *outlook = CONTAINER_OF(trial, struct outlook, trial);

	if (!input->previous)
		return;

	struct score before =
		score_throughput(input->previous->fabric, input->previous->tables, NULL);
	struct score after = score_throughput(plan->subnet->fabric, plan->subnet->tables, NULL);
	outlook->examined =
		json_pack("{sI sI sI}", "random_throughput_gain_percent",
			  gain_percent(before.random_throughput, after.random_throughput),
			  "shift_throughput_gain_percent",
			  gain_percent(before.shift_throughput, after.shift_throughput),
			  "routes_moved", (json_int_t)plan->reroute.order.entries_moved);
}

static void answer_calls(struct outlook *outlook, const char *failure)
{
	VEC_FOREACH (call, &outlook->calls) {
		if (failure)
			command_fail(*call, COMMAND_REFUSED, "%s", failure);
		else
			command_reply(*call, json_deep_copy(outlook->result));
	}
	VEC_FREE(&outlook->calls);
}

static void set_result(struct outlook *outlook, json_t *result)
{
	json_decref(outlook->result);
	outlook->result = result;
}

static bool is_master(const struct outlook *outlook)
{
	return outlook->manager->role == ROLE_MASTER;
}

static void schedule(struct outlook *outlook)
{
	if (outlook->phase == RESTING && !outlook->manager->stopped)
		timer_start_within(
			&outlook->wake,
			MAX(outlook->not_before - clock_now(outlook->manager->clock), 0));
}

static void on_planned(struct trial *trial, const struct plan *plan, const struct error *error)
{
	struct outlook *outlook = CONTAINER_OF(trial, struct outlook, trial);
	usec_t now = clock_now(outlook->manager->clock);

	set_result(outlook, outlook->examined);
	outlook->examined = NULL;
	outlook->phase = RESTING;
	outlook->not_before = now + MAX((now - outlook->began_at) * PAUSE_PER_WORK, LEAST_PAUSE);
	if (outlook->role != outlook->manager->role) {
		set_result(outlook, NULL);
		outlook->generation = 0;
		outlook->not_before = now;
	}
	if (!plan && outlook->role == ROLE_OBSERVER)
		set_result(outlook, json_pack("{so}", "error", json_text(error->text)));
	answer_calls(outlook, !plan		 ? error->text
			      : !outlook->result ? "the manager's role changed meanwhile"
						 : NULL);
	schedule(outlook);
}

static void begin(struct outlook *outlook)
{
	outlook->phase = READING;
	outlook->role = outlook->manager->role;
	outlook->began_at = clock_now(outlook->manager->clock);
	if (!is_master(outlook))
		manager_read_tables(outlook->manager);
	timer_start(&outlook->wake, 0);
}

static bool routes_are_adopted(const struct manager *manager)
{
	return manager->plan && !strcmp(manager->plan->reroute.routing.engine, "adopted");
}

/* A standby reads all tables only when asked: they are of no use to it before it takes over. */
static bool is_due(const struct outlook *outlook)
{
	const struct manager *manager = outlook->manager;

	return (manager->role == ROLE_OBSERVER || routes_are_adopted(manager)) &&
	       outlook->generation != sm_generation(manager->sm);
}

static void wake(void *context)
{
	struct outlook *outlook = context;
	struct manager *manager = outlook->manager;

	if (outlook->phase == RESTING) {
		if (is_due(outlook))
			begin(outlook);
	} else if (outlook->role == manager->role && !manager_settled(manager)) {
		timer_start(&outlook->wake, WAITING_STEP);
	} else {
		outlook->phase = PLANNING;
		outlook->generation = sm_generation(manager->sm);
		outlook->trial =
			is_master(outlook)
				? (struct trial){ trial_route_anew, examine_rebalance, on_planned }
				: (struct trial){ look_ahead, examine_takeover, on_planned };
		manager_try_plan(manager, &outlook->trial);
	}
}

void serve_preview(void *state, struct command_call *call)
{
	struct outlook *outlook = state;

	if (is_master(outlook) || outlook->manager->role == ROLE_DISCOVERING) {
		command_fail(call, COMMAND_REFUSED,
			     "this manager is %s; only a standby or an observer has a takeover to "
			     "preview",
			     manager_role_name(outlook->manager->role));
		return;
	}
	VEC_PUSH(&outlook->calls, call);
	if (outlook->phase == RESTING)
		begin(outlook);
}

static void add_status(void *state, json_t *status)
{
	const struct outlook *outlook = state;

	if (!outlook->result || outlook->role != outlook->manager->role)
		return;

	json_auto_t *summary = json_deep_copy(outlook->result);
	json_object_del(summary, "examples");
	json_object_del(summary, "reason");
	if (outlook->role == ROLE_OBSERVER)
		json_object_set(status, "takeover", summary);
	else if (routes_are_adopted(outlook->manager))
		json_object_set(status, "rebalance", summary);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	schedule(state);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	struct outlook *outlook = state;

	outlook->generation = 0;
	outlook->not_before = 0;
	schedule(outlook);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	policy_changed(state, NULL);
}

static void init(void *state, struct manager *manager)
{
	struct outlook *outlook = state;

	timer_init(&outlook->wake, manager->clock, wake, outlook);
}

static void stop(void *state)
{
	struct outlook *outlook = state;

	timer_stop(&outlook->wake);
	answer_calls(outlook, "the daemon is stopping");
}

static void destroy(void *state)
{
	set_result(state, NULL);
}

const struct feature outlook_feature = {
	.size = sizeof(struct outlook),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.published = published,
	.status = add_status,
};
