#include "routing/jobs/forecast.h"

#include "base/random.h"

#include <math.h>

enum { MOST_ROUNDS = 200, FEWEST_ROUNDS = 8, FLOWS_FOLLOWED = 1000000 };

struct model {
	const struct graph *graph;
	const struct tables *tables;
	const job_layout_vec *jobs;
	uint32_t *shifts;	   /* by job, in this round */
	uint32_t *flows, *holdups; /* by channel */
};

struct narrows {
	double share;
	uint32_t channel, flows;
};

/* Counts the job's flows or, once all are counted, finds where the slowest is held up. */
static struct narrows follow(struct model *model, size_t index, bool counts)
{
	const struct graph *graph = model->graph;
	const struct job_layout *job = &model->jobs->items[index];
	struct narrows least = { INFINITY, NO_INDEX };

	for (uint32_t place = 0; job->size > 1 && place < layout_ports(job); place++) {
		uint16_t to = job->lids[place],
			 from = job->lids[shift_sender(job, place, model->shifts[index])];

		if (!to || !from)
			continue;

		double line = MIN(line_rate(graph, from), line_rate(graph, to));
		uint32_t end = graph->destinations[from].last_switch;

		FOR_EACH_HOP (hop, graph, model->tables, end, to) {
			model->flows[hop] += counts;
			end = graph->channels[hop].to;

			double share = graph->channels[hop].rate / line / model->flows[hop];
			if (share < least.share ||
			    (share == least.share && least.channel != NO_INDEX &&
			     model->holdups[hop] > model->holdups[least.channel]))
				least = (struct narrows){ share, hop, model->flows[hop] };
		}
		if (end != graph->destinations[to].last_switch)
			least = (struct narrows){ 0, NO_INDEX };
	}
	return least;
}

static void start_round(struct model *model)
{
	memset(model->flows, 0, model->graph->channel_count * sizeof(*model->flows));
	for (size_t i = 0; i < model->jobs->count; i++)
		follow(model, i, true);
}

static void run_all_to_all(struct model *model, struct forecast *forecasts)
{
	struct random random = { 1 };
	uint32_t ports = 1;

	VEC_FOREACH (job, model->jobs)
		ports += layout_ports(job);

	unsigned rounds = MAX(MIN(FLOWS_FOLLOWED / ports, (unsigned)MOST_ROUNDS), FEWEST_ROUNDS);
	for (unsigned round = 0; round < rounds; round++) {
		for (size_t i = 0; i < model->jobs->count; i++)
			model->shifts[i] =
				1 + random_below(&random, MAX(model->jobs->items[i].size, 2) - 1);
		start_round(model);
		for (size_t i = 0; i < model->jobs->count; i++) {
			struct narrows narrows = follow(model, i, false);

			forecasts[i].all_to_all += MIN(narrows.share, 1) / rounds;
			if (narrows.share < 1 && narrows.channel != NO_INDEX)
				model->holdups[narrows.channel]++;
		}
	}
}

struct forecast *forecast_jobs(const struct graph *graph, const struct tables *tables,
			       const job_layout_vec *jobs, struct arena *arena)
{
	SCRATCH_ARENA(scratch);
	struct forecast *forecasts = ARENA_NEW(arena, struct forecast, jobs->count);
	struct model model = { graph,
			       tables,
			       jobs,
			       ARENA_NEW(&scratch, uint32_t, jobs->count),
			       ARENA_NEW(&scratch, uint32_t, graph->channel_count),
			       ARENA_NEW(&scratch, uint32_t, graph->channel_count) };

	run_all_to_all(&model, forecasts);
	for (unsigned ring = 0; ring < RINGS; ring++) {
		for (size_t i = 0; i < jobs->count; i++)
			model.shifts[i] = ring_shift(&jobs->items[i], ring);
		start_round(&model);
		for (size_t i = 0; i < jobs->count; i++) {
			struct narrows narrows = follow(&model, i, false);
			struct forecast *forecast = &forecasts[i];

			forecast->rings[ring] = MIN(narrows.share, 1);
			if (ring == RING_FORWARD || narrows.share < forecast->rings[RING_FORWARD]) {
				forecast->tightest = narrows.channel;
				forecast->tightest_flows = narrows.flows;
			}
		}
	}
	return forecasts;
}
