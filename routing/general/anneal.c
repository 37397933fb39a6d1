#include "routing/general/anneal.h"

enum {
	MIN_PASSES = 5,
	ENOUGH_PASSES = 100, /* beyond these, work is better spent on more routes */
	MAX_PASSES = 200,
	MAX_ATTEMPTS = 4,
	GENTLE_PASSES = 4,
	MOVES_PER_PASS = 2,
	STEPS_PER_MOVE = 6, /* times the switches' degree: what moving the order costs */
	STEPS_PER_SETTLE = 3,
};

/* Work for a fabric of up to SMALL_HOSTS, rising with the hosts to the greater amount. */
#define SMALL_WORK 100e6
#define LARGE_WORK 300e6
#define SMALL_HOSTS 600

/* These are in units of the mean load on a channel. */
#define FIRST_PRICE 0.03f
#define LAST_PRICE 2.0f
#define FIRST_NOISE 1.2f
#define SETTLING_PRICE 1000.0f

struct annealer {
	const struct graph *graph;
	struct balancer balancer;
	struct hosts_by_switch hosts;
	uint32_t *model; /* by rank: the host whose route it shares */
	float *weight;	 /* by rank: how many share its route */
};

static uint32_t count_routes(const struct graph *graph, uint32_t per_switch)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		count += MIN(graph->job_hosts[sw], per_switch);
	return count;
}

static double affordable_passes(const struct graph *graph, uint32_t routes_per_switch)
{
	double work = SMALL_WORK * MAX(graph_loaded_hosts(graph), SMALL_HOSTS) / SMALL_HOSTS;
	double degree = (double)graph->channel_count / graph->switch_count;
	double steps = affordable_steps(graph, MIN(work, LARGE_WORK));

	return (steps - STEPS_PER_SETTLE * graph->switch_count) /
	       (count_routes(graph, routes_per_switch) + MOVES_PER_PASS * STEPS_PER_MOVE * degree +
		1);
}

struct anneal_plan anneal_plan(const struct graph *graph)
{
	/* With more than two, the routes of a switch go their own ways and no pattern emerges. */
	struct anneal_plan plan = {
		.attempts = 1,
		.routes_per_switch = affordable_passes(graph, 2) >= ENOUGH_PASSES ? 2 : 1,
	};
	double passes = affordable_passes(graph, plan.routes_per_switch);

	if (passes >= MIN_PASSES && graph->channel_count && graph_loaded_hosts(graph))
		plan.passes = (unsigned)MIN(passes, MAX_PASSES);
	if (plan.passes == MAX_PASSES && graph_is_worth_scoring(graph))
		plan.attempts = (unsigned)MIN(passes / MAX_PASSES, MAX_ATTEMPTS);
	return plan;
}

struct anneal_plan anneal_plan_gently(const struct graph *graph)
{
	bool affordable = affordable_passes(graph, MAX_PORTS) >= GENTLE_PASSES &&
			  graph->channel_count && graph_loaded_hosts(graph);

	return (struct anneal_plan){
		.passes = affordable ? GENTLE_PASSES : 0,
		.attempts = 1,
		.routes_per_switch = MAX_PORTS,
		.from_good_routes = true,
	};
}

static void load_models(struct annealer *annealer, uint32_t routes_per_switch)
{
	const struct graph *graph = annealer->graph;

	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		const uint32_t *ranks = annealer->hosts.ranks + annealer->hosts.first[sw];

		for (uint32_t i = 0; i < graph->job_hosts[sw]; i++) {
			annealer->model[ranks[i]] = ranks[i % routes_per_switch];
			annealer->weight[ranks[i % routes_per_switch]]++;
		}
		for (uint32_t i = 0; i < MIN(graph->job_hosts[sw], routes_per_switch); i++) {
			balancer_read(&annealer->balancer, sw, graph->hosts.items[ranks[i]].lid);
			balancer_load(&annealer->balancer, annealer->weight[ranks[i]]);
		}
	}
}

static float mean_load(const struct balancer *balancer)
{
	double sum = 0;

	for (uint32_t c = 0; c < balancer->graph->channel_count; c++)
		sum += balancer->load[c] * balancer->pair_cost[c];
	return MAX((float)(sum / balancer->graph->channel_count), 1);
}

static void run_passes(struct annealer *annealer, struct turn_order *order,
		       const struct anneal_plan *plan, const struct routing_options *options)
{
	const struct graph *graph = annealer->graph;
	struct balancer *balancer = &annealer->balancer;
	float unit = mean_load(balancer);

	for (unsigned pass = 1; pass <= plan->passes; pass++) {
		float done = (float)pass / (float)plan->passes;

		balancer->descent_price = unit * (FIRST_PRICE + LAST_PRICE * done * done * done);
		balancer->noise = plan->from_good_routes ? 0 : unit * FIRST_NOISE * (1 - done);
		for (uint32_t rank = 0; rank < graph_loaded_hosts(graph); rank++) {
			const struct host *host = &graph->hosts.items[rank];

			if (annealer->model[rank] == rank)
				balancer_step(balancer, host, host->lid, annealer->weight[rank]);
		}
		for (unsigned move = 0; move < MOVES_PER_PASS; move++)
			turn_order_improve(order, &balancer->turns, &balancer->random);
		report_progress(options, "routing", done);
	}
}

/* Rids a route of its last illegal turns: by choice where it can, by force where it must. */
static void settle(struct balancer *balancer, const struct host *host, float weight)
{
	balancer_read(balancer, host->sw, host->lid);
	balancer_load(balancer, -weight);
	balancer->descent_price = SETTLING_PRICE;
	balancer_improve(balancer);
	balancer->descent_price = FORBIDDEN;
	if (balancer_legalise(balancer))
		balancer_improve(balancer);
	balancer_load(balancer, weight);
	graph_write_route(balancer->graph, host, host->lid, balancer->next);
}

static void copy_to_range(const struct graph *graph, const struct host *host, unsigned model_lid)
{
	for (unsigned offset = 0; offset < host->lid_count; offset++)
		graph_copy_route(graph, host, host->lid + offset, model_lid);
}

static void settle_all(struct annealer *annealer)
{
	const struct graph *graph = annealer->graph;
	const struct host *hosts = graph->hosts.items;

	for (uint32_t rank = 0; rank < graph_loaded_hosts(graph); rank++)
		if (annealer->model[rank] == rank)
			settle(&annealer->balancer, &hosts[rank], annealer->weight[rank]);
		else
			graph_copy_route(graph, &hosts[rank], hosts[rank].lid,
					 hosts[annealer->model[rank]].lid);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		struct host own = graph_own_lids(graph, sw);
		unsigned model_lid = own.lid;

		if (graph->job_hosts[sw])
			model_lid = hosts[annealer->hosts.ranks[annealer->hosts.first[sw]]].lid;
		else
			settle(&annealer->balancer, &own, 0);
		copy_to_range(graph, &own, model_lid);
	}
	for (uint32_t rank = graph_loaded_hosts(graph); rank < graph->hosts.count; rank++)
		copy_to_range(graph, &hosts[rank], graph_own_lids(graph, hosts[rank].sw).lid);
}

void anneal(struct turn_order *order, const struct anneal_plan *plan, const struct tariff *tariff,
	    const struct routing_options *options)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = order->graph;
	uint32_t count = graph_loaded_hosts(graph);
	struct annealer annealer = {
		.graph = graph,
		.hosts = hosts_by_switch(&scratch, graph, 0, count),
		.model = ARENA_NEW(&scratch, uint32_t, count),
		.weight = ARENA_NEW(&scratch, float, count),
	};

	balancer_init(&annealer.balancer, &scratch, order, tariff, count);
	annealer.balancer.random.state += plan->seed;
	load_models(&annealer, plan->routes_per_switch);
	run_passes(&annealer, order, plan, options);
	settle_all(&annealer);
}
