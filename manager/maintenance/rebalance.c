/* Rebalancing: giving up the installed routes for fresh ones, and saying first what that
 * is worth. */
#include "manager/maintenance/maintenance.h"
#include "routing/score/score.h"

struct comparison {
	struct trial trial;
	struct maintenance *maintenance;
	struct command_call *call;
	struct subnet *installed;
	struct score before, after;
};

static void score_both(struct trial *trial, UNUSED const struct plan_input *input,
		       const struct plan *plan)
{
	struct comparison *comparison = CONTAINER_OF(trial, struct comparison, trial);
	const struct subnet *installed = comparison->installed;

	comparison->before = score_throughput(installed->fabric, installed->tables, NULL);
	comparison->after = score_throughput(plan->subnet->fabric, plan->subnet->tables, NULL);
}

static json_t *throughput_json(const struct score *score)
{
	return json_pack("{sf sf}", "random_throughput", score->random_throughput,
			 "shift_throughput", score->shift_throughput);
}

static void act_on(struct comparison *comparison, const struct plan *plan)
{
	struct manager *manager = comparison->maintenance->manager;
	struct command_call *call = comparison->call;
	bool dry_run = json_get_flag(call->arguments, "dry_run");
	json_t *result = json_pack(
		"{sb ss sI so so}", "dry_run", dry_run, "engine", plan->reroute.routing.engine,
		"entries_moved", (json_int_t)plan->reroute.entries_moved, "before",
		throughput_json(&comparison->before), "after", throughput_json(&comparison->after));

	if (dry_run) {
		command_reply(call, result);
		return;
	}
	event_emit(&manager->events,
		   (struct event){ LOG_LEVEL_INFO, "rebalance", .user = call->user },
		   "rebalancing: %llu entries of forwarding tables move",
		   (unsigned long long)plan->reroute.entries_moved);
	manager_rebalance(manager);
	operation_await_plan(operation_begin(comparison->maintenance, call, result),
			     operation_succeed);
}

static void compared(struct trial *trial, const struct plan *plan, const struct error *error)
{
	struct comparison *comparison = CONTAINER_OF(trial, struct comparison, trial);

	if (comparison->maintenance->manager->stopped)
		command_fail(comparison->call, COMMAND_REFUSED, "the manager is stopping");
	else if (!plan)
		command_fail(comparison->call, COMMAND_REFUSED, "%s", error->text);
	else if (maintenance_is_master(comparison->maintenance, comparison->call))
		act_on(comparison, plan);
	subnet_release(comparison->installed);
	free(comparison);
}

void rebalance_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;

	if (!maintenance_is_master(maintenance, call))
		return;

	struct comparison *comparison = NEW(struct comparison);
	*comparison = (struct comparison){
		.trial = { .adjust = trial_route_anew, .examine = score_both, .done = compared },
		.maintenance = maintenance,
		.call = call,
		.installed = subnet_retain(maintenance->manager->published),
	};
	manager_try_plan(maintenance->manager, &comparison->trial);
}
