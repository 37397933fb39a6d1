#include "routing/general/engine.h"

#include "routing/balance/balance.h"
#include "routing/balance/polish.h"
#include "routing/general/anneal.h"
#include "routing/tree/tree.h"

#include <string.h>

#define LOAD_WORK 200e6
enum { MAX_LOAD_PASSES = 3 };

static const struct polish_style boldly = { .passes = 4, .weight = 5, .toll = 0.2, .work = 200e6 };

/* Returns the order that the routes obey. */
static struct turn_order route_plainly(struct arena *arena, const struct graph *graph,
				       bool *as_tree)
{
	struct error why_not;
	struct tree tree;

	*as_tree = tree_recognise(&tree, arena, graph, &why_not);

	struct ranking ranking = *as_tree ? tree.ranking : ranking_choose(arena, graph);
	if (*as_tree)
		tree_route(&tree);
	else
		updown_route(graph, &ranking);
	return turn_order_create(arena, graph, &ranking);
}

/* Anneals and evens out the routes that are in the tables. */
static void improve(struct turn_order *order, const struct anneal_plan *plan,
		    const struct routing_options *options)
{
	const struct graph *graph = order->graph;
	double passes = affordable_steps(graph, LOAD_WORK) / (graph_loaded_hosts(graph) + 1);

	/* Hosts that shared a route while annealing need a pass to part again. */
	if (plan->passes && !plan->from_good_routes)
		passes = MAX(passes, 1);
	if (plan->passes)
		anneal(order, plan, options);
	for (unsigned group = 0; group < HOSTS_AGGREGATION && passes >= 1; group++)
		polish_loads(order, group, (unsigned)MIN(passes, MAX_LOAD_PASSES));
}

/* Annealing settles on one of many patterns, which its costs cannot all tell apart. The score can.
 * Every other attempt has a single route for each switch. */
static void try_again(struct turn_order *order, struct anneal_plan plan,
		      const struct routing_options *options)
{
	const struct graph *graph = order->graph;
	struct score best = score_throughput(graph->fabric, graph->tables, options);
	size_t order_bytes = graph->channel_count * sizeof(*order->position);

	for (plan.seed = 1; plan.seed < plan.attempts; plan.seed++) {
		SCRATCH uint8_t *tables = graph_save_tables(graph);
		SCRATCH float *position = xmemdup(order->position, order_bytes);

		plan.routes_per_switch = plan.seed % 2 ? 1 : 2;
		improve(order, &plan, options);

		struct score score = score_throughput(graph->fabric, graph->tables, options);
		if (is_worthwhile(&best, &score)) {
			best = score;
		} else {
			graph_restore_tables(graph, tables);
			memcpy(order->position, position, order_bytes);
		}
	}
}

static bool route(const struct graph *graph, const struct routing_options *options,
		  struct error *reason)
{
	SCRATCH_ARENA(scratch);
	bool as_tree;

	report_progress(options, "routing", 0);

	struct turn_order order = route_plainly(&scratch, graph, &as_tree);
	struct anneal_plan plan = anneal_plan(graph, as_tree);

	improve(&order, &plan, options);
	if (plan.attempts > 1)
		try_again(&order, plan, options);
	polish_shifts(&order, &boldly, options);
	if (plan.passes)
		route_further_lids(&order);
	error_set(reason,
		  "balanced over %u switch%s in an order of turns that allows no credit loop",
		  graph->switch_count, graph->switch_count == 1 ? "" : "es");
	return true;
}

const struct engine general_engine = { "general", route };
