#include "routing/contest.h"

#include "routing/balance/polish.h"
#include "routing/general/engine.h"
#include "routing/tree/tree.h"

/* Beyond the noise of the score. Within it the earlier engine stays, whose routes are plainer. */
#define CLEARLY_BETTER 0.005
#define WORTH_A_TRADE 0.01 /* of one throughput for the other */

/* The updown engine cannot stop early, so it takes part only if all its work is less than this. */
#define UPDOWN_WORK 50e6

struct standing {
	const struct engine *leader;
	struct score score;
	struct error reason;
};

static bool is_regular_tree(const struct graph *graph)
{
	struct error why_not;
	struct tree tree;
	SCRATCH_ARENA(scratch);

	return tree_recognise(&tree, &scratch, graph, &why_not) && tree_is_regular(&tree);
}

/* Scores the routes that the engine has left in the tables. */
static struct score enter(struct contest *contest, const struct engine *engine,
			  const struct graph *graph, const struct routing_options *options)
{
	struct score score = score_throughput(graph->fabric, graph->tables, options);

	contest->candidates[contest->count++] =
		(struct candidate){ engine->name, score.random_throughput, score.shift_throughput };
	return score;
}

static bool beats(const struct score *score, const struct score *leader)
{
	bool trades = score->random_throughput < leader->random_throughput ||
		      score->shift_throughput < leader->shift_throughput;

	return merit(leader, score) >= (trades ? WORTH_A_TRADE : CLEARLY_BETTER);
}

/* The tables hold the leader's routes, before and after. */
static void challenge(struct standing *standing, struct contest *contest,
		      const struct engine *engine, const struct graph *graph,
		      const struct routing_options *options)
{
	SCRATCH uint8_t *by_leader = graph_save_tables(graph);
	struct error reason;

	if (!contest->count)
		standing->score = enter(contest, standing->leader, graph, options);
	engine->route(graph, options, &reason);

	struct score score = enter(contest, engine, graph, options);
	if (beats(&score, &standing->score))
		*standing = (struct standing){ engine, score, reason };
	else
		graph_restore_tables(graph, by_leader);
}

const struct engine *contest_run(const struct graph *graph, const struct routing_options *options,
				 struct contest *contest, struct error *reason)
{
	struct standing standing = { &tree_engine };
	struct error shape;
	bool is_tree = tree_engine.route(graph, options, &shape);

	if (!is_tree) {
		standing.leader = &general_engine;
		general_engine.route(graph, options, &standing.reason);
	}
	/* Roots that the operator gives ask for routes up and down. */
	if (graph_is_worth_scoring(graph) &&
	    !(is_tree && (graph->roots.count || is_regular_tree(graph)))) {
		if (is_tree)
			challenge(&standing, contest, &general_engine, graph, options);
		if (affordable_steps(graph, UPDOWN_WORK) >= graph_loaded_hosts(graph))
			challenge(&standing, contest, &updown_engine, graph, options);
	}
	if (!is_tree)
		error_set(reason, "not a tree, as %s; %s", shape.text, standing.reason.text);
	else if (standing.leader != &tree_engine)
		error_set(reason, "%s, but other routes score higher: %s", shape.text,
			  standing.reason.text);
	else
		*reason = shape;
	return standing.leader;
}
