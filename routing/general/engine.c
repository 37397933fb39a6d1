/* The general engine, for any connected graph. It starts from up/down routes, or from tree routes
 * if the graph is nearly a tree; anneals the turn order and the routes; evens out the loads; and
 * polishes the shifts. Each stage keeps the routes legal and does as much as a fixed amount of
 * work allows, so a large fabric gets fewer passes, never a credit loop. */
#include "routing/engine.h"

#include "routing/general/anneal.h"
#include "routing/general/balance.h"
#include "routing/general/polish.h"
#include "routing/tree/tree.h"

#define LOAD_WORK 200e6
enum { MAX_LOAD_PASSES = 3 };

static const struct polish_style boldly = { .passes = 4, .weight = 5, .toll = 0.2, .work = 200e6 };

/* Returns the order that the routes obey. */
static struct turn_order route_plainly(const struct graph *graph, bool *as_tree)
{
	struct turn_order order;
	struct error why_not;
	struct tree tree;

	*as_tree = tree_recognise(&tree, graph, &why_not);
	if (*as_tree) {
		tree_route(&tree);
		order = turn_order_create(graph, &tree.ranking);
		tree_free(&tree);
		return order;
	}

	struct ranking ranking = ranking_choose(graph);
	updown_route(graph, &ranking);
	order = turn_order_create(graph, &ranking);
	ranking_free(&ranking);
	return order;
}

static bool route(const struct graph *graph, const struct routing_options *options,
		  struct error *reason)
{
	bool as_tree;

	report_progress(options, "routing", 0);

	struct turn_order order = route_plainly(graph, &as_tree);
	struct anneal_plan plan = anneal_plan(graph, as_tree);
	double passes = affordable_steps(graph, LOAD_WORK) / (graph_loaded_hosts(graph) + 1);

	/* Hosts that shared a route while annealing need a pass to part again. */
	if (plan.passes && !as_tree)
		passes = MAX(passes, 1);
	if (plan.passes)
		anneal(&order, &plan, options);
	for (unsigned group = 0; group < HOSTS_AGGREGATION && passes >= 1; group++)
		polish_loads(&order, group, (unsigned)MIN(passes, MAX_LOAD_PASSES));
	polish_shifts(&order, &boldly, options);
	if (plan.passes)
		route_further_lids(&order);
	turn_order_free(&order);
	error_set(reason,
		  "balanced over %u switches in an order of turns that allows no credit loop",
		  graph->switch_count);
	return true;
}

const struct engine general_engine = { "general", route };
