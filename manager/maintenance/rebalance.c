/* Rebalancing: giving up the installed routes for fresh ones, and saying first what that
 * is worth. */
#include "manager/commands/behind.h"
#include "manager/maintenance/comparison.h"
#include "manager/maintenance/maintenance.h"

static void route_anew(struct change *change, struct plan_input *input)
{
	comparison_begin(change->own, change);
	trial_route_anew(NULL, input);
}

static void score_both(struct change *change, UNUSED const struct plan_input *input,
		       const struct plan *plan)
{
	comparison_score(change->own, plan);
}

static bool describe(struct change *change, const struct plan *plan)
{
	json_int_t moved = (json_int_t)plan->reroute.order.entries_moved;

	change_report(change, json_pack("{ss sI sI}", "engine", plan->reroute.routing.engine,
					"entries_moved", moved, "routes_interrupted",
					(json_int_t)plan->reroute.order.gap));
	comparison_report(change->own, change);
	if (plan->reroute.order.gap)
		change_warn(
			change,
			"%llu routes drop packets for a moment, since they cannot move otherwise "
			"without the risk of a credit loop",
			(unsigned long long)plan->reroute.order.gap);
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
	comparison_end(change->own);
}

const struct change_type rebalance_change = { sizeof(struct comparison), .stores_nothing = true,
					      .adjust = route_anew,	 .examine = score_both,
					      .judge = describe,	 .enact = enact,
					      .confirm = confirm_routes, .end = end };
