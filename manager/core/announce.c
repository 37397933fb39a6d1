/* What the loop tells the log. A lasting state is told once, not with each plan. */
#include "manager/core/cycle.h"

#include <string.h>

static void count_problem(void *count, UNUSED const struct sm_problem *problem)
{
	++*(unsigned *)count;
}

void announce_subnet_up(struct manager *manager)
{
	const struct fabric *fabric = manager->published->fabric;

	manager->unresponsive_nodes = 0;
	sm_each_problem(manager->sm, count_problem, &manager->unresponsive_nodes);
	manager->times_up++;
	event_emit(&manager->events, (struct event){ LOG_LEVEL_INFO, "subnet-up" },
		   "SUBNET UP: %s, %s routing, %u faulty nodes left out",
		   population_text(fabric_population(fabric)).text,
		   manager->plan->reroute.routing.engine, manager->unresponsive_nodes);
}

static bool was_warned(const struct plan *plan, const char *text)
{
	if (plan)
		VEC_FOREACH (warning, &plan->warnings)
			if (!strcmp(*warning, text))
				return true;
	return false;
}

static void announce_order(const struct manager *manager, const struct write_order *order,
			   const struct write_order *before)
{
	if (order->waits && !(before && before->waits))
		log_warning("some routes stay as they are until every switch can be written to "
			    "again; `ibfm status` names those that cannot");
	if (order->fenced && !(before && before->fenced && !order->cut))
		event_emit(
			&manager->events, (struct event){ LOG_LEVEL_WARNING, "routes-withdrawn" },
			"%llu entries of forwarding tables, which %llu routes used, are withdrawn "
			"until every node answers, since they could form a credit loop; "
			"`ibfm status` names those that do not",
			(unsigned long long)order->fenced, (unsigned long long)order->cut);
	if (order->gap)
		event_emit(
			&manager->events, (struct event){ LOG_LEVEL_WARNING, "route-gap" },
			"%llu routes are withdrawn for two steps of writes, since they cannot move "
			"otherwise without the risk of a credit loop",
			(unsigned long long)order->gap);
}

void announce_plan(const struct manager *manager, const struct plan *plan, const struct plan *last)
{
	const struct reroute *reroute = &plan->reroute, *before = last ? &last->reroute : NULL;

	if (!before || strcmp(before->routing.engine, reroute->routing.engine) != 0)
		log_info("routing: %s: %s", reroute->routing.engine, reroute->routing.reason);
	if (reroute->note[0])
		event_emit(&manager->events, (struct event){ LOG_LEVEL_INFO, "reroute" }, "%s",
			   reroute->note);
	announce_order(manager, &reroute->order, before ? &before->order : NULL);
	log_debug("plan: routed in %.3f s, proved in %.3f s, %llu entries move in %zu ordered "
		  "writes%s%s",
		  reroute->routing.route_seconds, reroute->routing.verify_seconds,
		  (unsigned long long)reroute->order.entries_moved, reroute->order.writes.count,
		  plan->settled ? "; settings kept" : "",
		  reroute->proved_in_part ? "; only changes proved" : "");
	VEC_FOREACH (warning, &plan->warnings)
		if (!was_warned(last, *warning))
			log_warning("%s", *warning);
}
