#include "routing/general/engine.h"

#include "routing/balance/polish.h"
#include "routing/general/anneal.h"
#include "routing/tree/tree.h"

#include <string.h>

#define LOAD_WORK 200e6
#define SETTLED 0.003 /* flows met, see polish_loads */
enum { MAX_LOAD_PASSES = 3, MAX_GENTLE_PASSES = 8 };

static const struct tariff plain = PLAIN_TARIFF;
static const struct polish_style boldly = {
	.passes = 4, .weight = 5, .tariff = { 0.7f, 0.6f, 1e-4f }, .work = 200e6
};

/* A flow gets the share of its worst cable, so in a tree two more idle ones cost it next to
 * nothing. The inertia keeps the pattern that makes good shifts wherever loads have little to gain.
 */
static const struct tariff gentle = { .toll = 0.03f, .already_met = 0.9f, .inertia = 0.1f };
static const struct polish_style gently = {
	.passes = 4, .weight = 3, .tariff = { 0.03f, 0.9f, 1e-4f }, .work = 100e6
};

static double affordable_passes(const struct graph *graph, double work)
{
	return affordable_steps(graph, work) / (graph_loaded_hosts(graph) + 1);
}

static void even_out_gently(const struct turn_order *order)
{
	double passes = affordable_passes(order->graph, LOAD_WORK);

	for (unsigned group = 0; group < HOSTS_AGGREGATION; group++)
		polish_loads(order, group, &gentle, MIN(passes, MAX_GENTLE_PASSES), SETTLED);
}

/* Whether some hosts' routes do more than go up and down, so that another order might suit them. */
static bool lacks_turns(const struct tree *tree)
{
	struct error why_not;

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
		if (tree_count_ways(tree, sw, SIDEWAYS) ||
		    (tree->level[sw] && tree->graph->job_hosts[sw]))
			return true;
	return !tree_is_whole(tree, &why_not);
}

static void route_near_tree(const struct tree *tree, const struct routing_options *options)
{
	SCRATCH_ARENA(scratch);
	struct turn_order order = turn_order_create(&scratch, tree->graph, &tree->ranking);
	struct anneal_plan plan = { 0 };

	if (lacks_turns(tree))
		plan = anneal_plan_gently(tree->graph);
	tree_route(tree);
	if (plan.passes)
		anneal(&order, &plan, &gentle, options);
	even_out_gently(&order);
	polish_shifts(&order, &gently, options);
	if (plan.passes)
		route_further_lids(&order);
}

/* Anneals and evens out the routes that are in the tables. */
static void improve(struct turn_order *order, const struct anneal_plan *plan,
		    const struct routing_options *options)
{
	double passes = affordable_passes(order->graph, LOAD_WORK);

	if (plan->passes) {
		anneal(order, plan, &plain, options);
		/* Hosts that shared a route while annealing need a pass to part again. */
		passes = MAX(passes, 1);
	}
	for (unsigned group = 0; group < HOSTS_AGGREGATION && passes >= 1; group++)
		polish_loads(order, group, &plain, (unsigned)MIN(passes, MAX_LOAD_PASSES), 0);
}

/* Tables and the order that they obey, to go back to. */
struct attempt {
	uint8_t *tables;
	float *position;
	struct score score;
};

static size_t order_bytes(const struct turn_order *order)
{
	return order->graph->channel_count * sizeof(*order->position);
}

static struct attempt attempt_save(const struct turn_order *order,
				   const struct routing_options *options)
{
	const struct graph *graph = order->graph;

	return (struct attempt){ graph_save_tables(graph),
				 xmemdup(order->position, order_bytes(order)),
				 score_throughput(graph->fabric, graph->tables, options) };
}

static void attempt_restore(const struct attempt *attempt, struct turn_order *order)
{
	graph_restore_tables(order->graph, attempt->tables);
	memcpy(order->position, attempt->position, order_bytes(order));
}

static void attempt_free(struct attempt *attempt)
{
	free(attempt->tables);
	free(attempt->position);
}

/* Leaves the better of `best` and the routes in the tables in both. Returns whether that is the
 * latter. */
static bool keep_better(struct attempt *best, struct turn_order *order,
			const struct routing_options *options)
{
	struct attempt latest = attempt_save(order, options);
	bool better = merit(&best->score, &latest.score) > 0;

	attempt_free(better ? best : &latest);
	if (better)
		*best = latest;
	else
		attempt_restore(best, order);
	return better;
}

/* Annealing settles on one of many patterns, which its costs cannot all tell apart. The score can.
 * Every other attempt has a single route for each switch. The last does without annealing, whose
 * noise does harm where up/down is nearly right, as between directors that are cabled in a chain.
 * Returns whether that one won. */
static bool try_again(struct turn_order *order, const struct ranking *ranking,
		      struct anneal_plan plan, const struct routing_options *options)
{
	SCRATCH_ARENA(scratch);
	struct attempt best = attempt_save(order, options);

	for (plan.seed = 1; plan.seed < plan.attempts; plan.seed++) {
		plan.routes_per_switch = plan.seed % 2 ? 1 : 2;
		improve(order, &plan, options);
		keep_better(&best, order, options);
	}
	memcpy(order->position, turn_order_create(&scratch, order->graph, ranking).position,
	       order_bytes(order));
	updown_route(order->graph, ranking);
	even_out_gently(order);

	bool won = keep_better(&best, order, options);
	attempt_free(&best);
	return won;
}

static void route_any_graph(const struct graph *graph, const struct routing_options *options)
{
	SCRATCH_ARENA(scratch);
	struct ranking ranking = ranking_choose(&scratch, graph);
	struct turn_order order = turn_order_create(&scratch, graph, &ranking);
	struct anneal_plan plan = anneal_plan(graph);

	updown_route(graph, &ranking);
	improve(&order, &plan, options);

	bool unannealed = graph_is_worth_scoring(graph) &&
			  affordable_passes(graph, LOAD_WORK) >= MAX_LOAD_PASSES &&
			  try_again(&order, &ranking, plan, options);
	polish_shifts(&order, unannealed ? &gently : &boldly, options);
	if (plan.passes)
		route_further_lids(&order);
}

static bool route(const struct graph *graph, const struct routing_options *options,
		  struct error *reason)
{
	SCRATCH_ARENA(scratch);
	struct tree tree;

	report_progress(options, "routing", 0);
	if (tree_recognise(&tree, &scratch, graph, reason))
		route_near_tree(&tree, options);
	else
		route_any_graph(graph, options);
	error_set(reason,
		  "balanced over %u switch%s in an order of turns that allows no credit loop",
		  graph->switch_count, graph->switch_count == 1 ? "" : "es");
	return true;
}

const struct engine general_engine = { "general", route };
