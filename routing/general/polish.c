#include "routing/general/polish.h"

#include "routing/engine.h"
#include "routing/general/balance.h"
#include "routing/general/shifts.h"
#include "routing/score.h"

#define SACRIFICE_PER_GAIN 0.08
#define MAX_SACRIFICE 0.03
#define WORK_PER_FLOW 30 /* roughly, for one pass of the ledger */

#define LMC_WORK 200e6
#define TAKEN_TOLL 8.0f /* on a channel that another LID of the host uses */
enum { MIN_DISTINCT_LIDS = 4, PASSES_PER_LID = 2 };

static void load_group(struct balancer *balancer, const struct turn_order *order,
		       enum host_group group)
{
	const struct graph *graph = order->graph;
	uint32_t first = graph->first_host[group], end = graph->first_host[group + 1];

	balancer_init(balancer, order, end - first);
	for (uint32_t rank = first; rank < end; rank++) {
		balancer_read(balancer, graph->hosts.items[rank].sw, graph->hosts.items[rank].lid);
		balancer_load(balancer, 1);
	}
}

void polish_loads(const struct turn_order *order, enum host_group group, unsigned passes)
{
	const struct graph *graph = order->graph;
	const struct host *hosts = graph->hosts.items;
	struct balancer balancer;

	load_group(&balancer, order, group);
	while (passes--)
		for (uint32_t rank = graph->first_host[group]; rank < graph->first_host[group + 1];
		     rank++)
			balancer_step(&balancer, &hosts[rank], hosts[rank].lid, 1);
	balancer_free(&balancer);
}

/* What a weight costs depends on the fabric. This lowers it while random traffic loses more than
 * the shifts' gain is worth. */
static float weight_correction(const struct score *before, const struct score *now)
{
	double lost = 1 - now->random_throughput / before->random_throughput;
	double gained = now->shift_throughput / before->shift_throughput - 1;
	double allowed = MIN(gained * SACRIFICE_PER_GAIN, MAX_SACRIFICE);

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

void polish_shifts(const struct turn_order *order, const struct polish_style *style,
		   const struct routing_options *options)
{
	const struct graph *graph = order->graph;
	double hosts = graph->first_host[HOSTS_COMPUTE + 1], work = style->work * graph->effort;
	bool worthwhile = hosts > 1 && graph->channel_count && hosts * hosts * WORK_PER_FLOW < work;
	struct shifts *shifts = worthwhile ? shifts_create(graph) : NULL;
	struct balancer balancer;

	if (!shifts)
		return;
	load_group(&balancer, order, HOSTS_COMPUTE);
	balancer_add_toll(&balancer, style->toll);
	balancer.shifts = shifts;
	balancer.shift_weight = style->weight;

	bool scored = graph_is_worth_scoring(graph);
	struct score before = { 0 };
	if (scored)
		before = score_throughput(graph->fabric, graph->tables, options);
	for (unsigned pass = 1; polish_pass(&balancer, work, options) && pass < style->passes;
	     pass++)
		if (scored) {
			struct score now = score_throughput(graph->fabric, graph->tables, options);

			balancer.shift_weight *= weight_correction(&before, &now);
		}
	balancer_free(&balancer);
	shifts_destroy(shifts);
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
	float *tolls = xmemdup(balancer->toll, graph->channel_count * sizeof(float));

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
	free(balancer->toll);
	balancer->toll = tolls;
}

void route_further_lids(const struct turn_order *order)
{
	const struct graph *graph = order->graph;
	uint32_t hosts = graph_loaded_hosts(graph), lids = 0;
	struct balancer balancer;

	for (uint32_t rank = 0; rank < hosts; rank++)
		lids += graph->hosts.items[rank].lid_count - 1;
	if (!lids)
		return;

	double distinct =
		MAX(affordable_steps(graph, LMC_WORK) / PASSES_PER_LID / hosts, MIN_DISTINCT_LIDS);
	balancer_init(&balancer, order, lids);
	/* Avoiding one channel is worth a detour of two more, and no longer. */
	balancer_add_toll(&balancer, TAKEN_TOLL / 3);
	for (uint32_t rank = 0; rank < hosts; rank++)
		route_range(&balancer, &graph->hosts.items[rank],
			    (unsigned)MIN(distinct, UINT16_MAX));
	balancer_free(&balancer);
}
