#include "routing/balance/polish.h"

#include "routing/balance/shifts.h"

#include <string.h>

/* The share of random throughput that polishing aims to give up at most. */
#define SACRIFICE_PER_GAIN 0.08
#define WORTH_OF_SHIFTS (2 * SACRIFICE_PER_GAIN)
#define MAX_SACRIFICE 0.03
#define WORK_PER_FLOW 30 /* roughly, for one pass of the ledger */

#define LMC_WORK 200e6
#define TAKEN_TOLL 8.0f /* on a channel that another LID of the host uses */
enum { MIN_DISTINCT_LIDS = 4, PASSES_PER_LID = 2 };

static void load_group(struct balancer *balancer, struct arena *arena,
		       const struct turn_order *order, const struct tariff *tariff,
		       enum host_role group)
{
	const struct graph *graph = order->graph;
	uint32_t first = graph->first_host[group], end = graph->first_host[group + 1];

	balancer_init(balancer, arena, order, tariff, end - first);
	for (uint32_t rank = first; rank < end; rank++) {
		balancer_read(balancer, graph->hosts.items[rank].sw, graph->hosts.items[rank].lid);
		balancer_load(balancer, 1);
	}
}

void polish_loads(const struct turn_order *order, enum host_role group, const struct tariff *tariff,
		  double passes, double enough)
{
	const struct graph *graph = order->graph;
	const struct host *hosts = graph->hosts.items + graph->first_host[group];
	uint32_t count = graph->first_host[group + 1] - graph->first_host[group];
	struct balancer balancer;
	SCRATCH_ARENA(scratch);

	load_group(&balancer, &scratch, order, tariff, group);
	for (unsigned pass = 0; pass < passes; pass++) {
		uint64_t steps = (uint64_t)(MIN(passes - pass, 1) * count);

		balancer.saved = 0;
		for (uint64_t step = 0; step < steps; step++) {
			const struct host *host = &hosts[step * count / steps];

			balancer_step(&balancer, host, host->lid, 1);
		}
		if (balancer.saved < enough * count * graph_loaded_hosts(graph))
			break;
	}
}

static double random_loss(const struct score *before, const struct score *after)
{
	return 1 - after->random_throughput / before->random_throughput;
}

static double shift_gain(const struct score *before, const struct score *after)
{
	return after->shift_throughput / before->shift_throughput - 1;
}

double merit(const struct score *before, const struct score *after)
{
	return WORTH_OF_SHIFTS * shift_gain(before, after) - random_loss(before, after);
}

/* What a weight costs depends on the fabric. This lowers it while random traffic loses too much. */
static float weight_correction(const struct score *before, const struct score *now)
{
	double lost = random_loss(before, now);
	double allowed = MIN(shift_gain(before, now) * SACRIFICE_PER_GAIN, MAX_SACRIFICE);

	return lost > 0 && lost > allowed ? (float)MAX(allowed / lost, 0.5) : 1;
}

/* Returns false once the work is used up. */
static bool polish_pass(struct balancer *balancer, double work,
			const struct routing_options *options)
{
	const struct graph *graph = balancer->graph;

	for (uint32_t rank = 0; rank < graph->first_host[HOSTS_COMPUTE + 1]; rank++) {
		const struct host *host = &graph->hosts.items[rank];
		double done = (double)shifts_work(balancer->shifts) / work;

		if (done >= 1)
			return false;
		report_progress(options, "polishing", done);
		shifts_withdraw(balancer->shifts, rank);
		balancer_step(balancer, host, host->lid, 1);
		shifts_enter(balancer->shifts, rank);
	}
	return true;
}

/* Scores every pass, and goes back to the start if the end is not worth it. */
static void polish_under_watch(struct balancer *balancer, unsigned passes, double work,
			       const struct routing_options *options)
{
	const struct graph *graph = balancer->graph;
	struct score before = score_throughput(graph->fabric, graph->tables, options), now = before;
	SCRATCH uint8_t *unpolished = graph_save_tables(graph);

	for (bool work_left = true; work_left && passes; passes--) {
		work_left = polish_pass(balancer, work, options);
		now = score_throughput(graph->fabric, graph->tables, options);
		balancer->shift_weight *= weight_correction(&before, &now);
	}
	if (!(merit(&before, &now) > 0))
		graph_restore_tables(graph, unpolished);
}

void polish_shifts(const struct turn_order *order, const struct polish_style *style,
		   const struct routing_options *options)
{
	const struct graph *graph = order->graph;
	double hosts = graph->first_host[HOSTS_COMPUTE + 1], work = style->work * graph->effort;
	bool worthwhile = hosts > 1 && graph->channel_count && hosts * hosts * WORK_PER_FLOW < work;
	SCRATCH_ARENA(scratch);
	struct shifts *shifts = worthwhile ? shifts_create(&scratch, graph) : NULL;
	struct balancer balancer;

	if (!shifts)
		return;
	load_group(&balancer, &scratch, order, &style->tariff, HOSTS_COMPUTE);
	balancer.shifts = shifts;
	balancer.shift_weight = style->weight;

	if (graph_is_worth_scoring(graph))
		polish_under_watch(&balancer, style->passes, work, options);
	else
		polish_pass(&balancer, work, options);
}

static void toll_route(struct balancer *balancer, float toll)
{
	for (uint32_t sw = 0; sw < balancer->graph->switch_count; sw++)
		if (balancer->next[sw] != NO_INDEX)
			balancer->toll[balancer->next[sw]] += toll;
}

static void route_range(struct balancer *balancer, const struct host *host, unsigned distinct)
{
	const struct graph *graph = balancer->graph;
	SCRATCH float *tolls = xmemdup(balancer->toll, graph->channel_count * sizeof(float));

	balancer_read(balancer, host->sw, host->lid);
	for (unsigned offset = 1; offset < host->lid_count; offset++) {
		if (offset >= distinct) {
			graph_copy_route(graph, host, host->lid + offset,
					 host->lid + offset % distinct);
			continue;
		}
		toll_route(balancer, TAKEN_TOLL);
		for (unsigned pass = 0; pass < PASSES_PER_LID; pass++) {
			balancer_improve(balancer);
			balancer_adopt(balancer);
		}
		balancer_load(balancer, 1);
		graph_write_route(graph, host, host->lid + offset, balancer->next);
	}
	memcpy(balancer->toll, tolls, graph->channel_count * sizeof(float));
}

void route_further_lids(const struct turn_order *order)
{
	const struct graph *graph = order->graph;
	uint32_t hosts = graph_loaded_hosts(graph), lids = 0;
	struct balancer balancer;
	SCRATCH_ARENA(scratch);

	for (uint32_t rank = 0; rank < hosts; rank++)
		lids += graph->hosts.items[rank].lid_count - 1;
	if (!lids)
		return;

	double distinct =
		MAX(affordable_steps(graph, LMC_WORK) / PASSES_PER_LID / hosts, MIN_DISTINCT_LIDS);
	struct tariff tariff = PLAIN_TARIFF;

	/* Avoiding one channel is worth a detour of two more, and no longer. */
	tariff.toll += TAKEN_TOLL / 3;
	balancer_init(&balancer, &scratch, order, &tariff, lids);
	for (uint32_t rank = 0; rank < hosts; rank++)
		route_range(&balancer, &graph->hosts.items[rank],
			    (unsigned)MIN(distinct, UINT16_MAX));
}
