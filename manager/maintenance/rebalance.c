/* Rebalancing: giving up the installed routes for fresh ones, and saying first what that
 * is worth. */
#include "manager/commands/behind.h"
#include "manager/maintenance/maintenance.h"
#include "routing/score/score.h"

struct comparison {
	struct subnet *installed;
	struct score before, after;
};

static void route_anew(struct change *change, struct plan_input *input)
{
	((struct comparison *)change->own)->installed = subnet_retain(change->manager->published);
	trial_route_anew(NULL, input);
}

static void score_both(struct change *change, UNUSED const struct plan_input *input,
		       const struct plan *plan)
{
	struct comparison *comparison = change->own;
	const struct subnet *installed = comparison->installed;

	comparison->before = score_throughput(installed->fabric, installed->tables, NULL);
	comparison->after = score_throughput(plan->subnet->fabric, plan->subnet->tables, NULL);
}

static json_t *throughput_json(const struct score *score)
{
	return json_pack("{sf sf}", "random_throughput", score->random_throughput,
			 "shift_throughput", score->shift_throughput);
}

static bool describe(struct change *change, const struct plan *plan)
{
	const struct comparison *comparison = change->own;
	json_int_t moved = (json_int_t)plan->reroute.entries_moved;

	change_report(change, json_pack("{ss sI so so}", "engine", plan->reroute.routing.engine,
					"entries_moved", moved, "before",
					throughput_json(&comparison->before), "after",
					throughput_json(&comparison->after)));
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "rebalance" },
			"rebalancing: %lld entries of forwarding tables move", moved);
	return true;
}

static void enact(struct change *change)
{
	manager_rebalance(change->manager);
}

static void end(struct change *change)
{
	subnet_release(((struct comparison *)change->own)->installed);
}

const struct change_type rebalance_change = { sizeof(struct comparison), .stores_nothing = true,
					      .adjust = route_anew,	 .examine = score_both,
					      .judge = describe,	 .enact = enact,
					      .confirm = confirm_routes, .end = end };
