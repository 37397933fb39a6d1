#include "routing/jobs/traffic.h"

enum { FLOWS_FOLLOWED = 400000, FEWEST_SAMPLES = 16, HALF_FRAIL_PORTS = 10 };

/* Of one job, over the shifts that are followed. */
struct tally {
	uint32_t flows, pairs;
	uint32_t shift, in_shift; /* the last that came by, and its flows */
};

struct traffic traffic_create(struct arena *arena, const struct graph *graph,
			      const struct tables *tables, const job_layout_vec *jobs)
{
	uint32_t ports = 1;

	VEC_FOREACH (job, jobs)
		ports += layout_ports(job);
	return (struct traffic){ graph, tables,
				 ARENA_NEW(arena, struct crowd, graph->channel_count),
				 MAX(FLOWS_FOLLOWED / ports, (uint32_t)FEWEST_SAMPLES),
				 ARENA_NEW(arena, struct tally, graph->channel_count) };
}

float job_frailty(const struct job_layout *job)
{
	float size = (float)layout_ports(job) / HALF_FRAIL_PORTS;

	return 1 / (1 + size * size);
}

/* Flows that come and go with no regard to those that are there. */
static void join(struct crowd *crowd, float flows, float pairs, float frailty)
{
	crowd->pairs = MAX(crowd->pairs + pairs + flows * (crowd->flows + MIN(flows, 0)), 0);
	crowd->flows = MAX(crowd->flows + flows, 0);
	crowd->frail = MAX(crowd->frail + flows * frailty, 0);
}

static void add_rings(struct traffic *traffic, const struct job_layout *job, int sign)
{
	for (uint32_t place = 0; place < layout_ports(job); place++) {
		for (unsigned ring = 0; job->lids[place] && ring < RINGS; ring++) {
			uint16_t from = job->lids[shift_sender(job, place, ring_shift(job, ring))];

			if (from)
				FOR_EACH_HOP (hop, traffic->graph, traffic->tables,
					      traffic->graph->destinations[from].last_switch,
					      job->lids[place])
					traffic->crowds[hop].rings[ring] += sign;
		}
	}
}

static void tally_shift(struct traffic *traffic, const struct job_layout *job, uint32_t shift,
			index_vec *channels)
{
	for (uint32_t place = 0; place < layout_ports(job); place++) {
		uint16_t from = job->lids[shift_sender(job, place, shift)];

		if (!from || !job->lids[place])
			continue;
		FOR_EACH_HOP (hop, traffic->graph, traffic->tables,
			      traffic->graph->destinations[from].last_switch, job->lids[place]) {
			struct tally *tally = &traffic->tallies[hop];

			if (!tally->flows++)
				VEC_PUSH(channels, hop);
			tally->in_shift = tally->shift == shift ? tally->in_shift : 0;
			tally->shift = shift;
			tally->pairs += tally->in_shift++;
		}
	}
}

void traffic_add_job(struct traffic *traffic, const struct job_layout *job, int sign)
{
	uint32_t samples = MIN(traffic->samples, job->size - 1);
	SCRATCH index_vec channels = { 0 };

	if (job->size < 2)
		return;
	add_rings(traffic, job, sign);
	for (uint64_t sample = 0; sample < samples; sample++)
		tally_shift(traffic, job, 1 + (2 * sample + 1) * (job->size - 1) / (2ull * samples),
			    &channels);

	float share = (float)sign / (float)samples, frailty = job_frailty(job);
	VEC_FOREACH (channel, &channels) {
		struct tally *tally = &traffic->tallies[*channel];

		join(&traffic->crowds[*channel], share * (float)tally->flows,
		     share * (float)tally->pairs, frailty);
		*tally = (struct tally){ 0 };
	}
}

/* Storage loses by every flow that it meets. */
static void add_spread(struct traffic *traffic, uint32_t from, uint16_t lid, float flows)
{
	FOR_EACH_HOP (hop, traffic->graph, traffic->tables, from, lid)
		join(&traffic->crowds[hop], flows, 0, 1);
}

void traffic_add_storage(struct traffic *traffic, const index_vec *ports)
{
	const struct graph *graph = traffic->graph;
	SCRATCH float *servers = NEW_ARRAY(float, graph->switch_count);
	float share = 1 / (float)MAX(graph->host_lids, 1);

	VEC_FOREACH (port, ports) {
		uint16_t lid = fabric_port(graph->fabric, *port)->lid;

		if (graph->destinations[lid].kind != TO_HOST)
			continue;
		servers[graph->destinations[lid].last_switch]++;
		for (uint32_t i = 0; i < graph->sender_count; i++)
			add_spread(traffic, graph->senders[i], lid,
				   share * (float)graph->job_hosts[graph->senders[i]]);
	}
	for (uint32_t at = 0; at < graph->switch_count; at++)
		for (unsigned lid = 1; servers[at] > 0 && lid <= graph->top_lid; lid++)
			if (graph->destinations[lid].runs_jobs)
				add_spread(traffic, at, lid, share * servers[at]);
}
