#include "routing/repair/review.h"

#include "fabric/names.h"
#include "routing/score/score.h"

/* A few hosts are always fitted in, whatever it costs. */
enum { FEWEST_ARRIVALS = 4 };

/* An improvised route slows at most a few flows, so below these shares little can be gained. */
static const double arrival_share = 0.02, detour_share = 0.005;
static const double throughput_tolerance = 0.015, load_tolerance = 0.1;

bool review_is_due(const struct patch_request *request, const struct patch *patch,
		   uint32_t arrivals, bool own_routes)
{
	const struct graph *graph = &request->change->now;

	if (patch->arrivals && arrivals >= FEWEST_ARRIVALS &&
	    arrivals >= arrival_share * graph->host_lids)
		return true;
	return request->restores && own_routes &&
	       (double)patch->routes_placed > detour_share * graph->host_lids * graph->sender_count;
}

/* The cables of a switch that arrives with hosts get their share as those hosts are routed. */
static bool is_new_cable(const struct patch_request *request, uint32_t index)
{
	const struct change *change = request->change;
	const struct graph *graph = &change->now;
	const struct channel *channel = &graph->channels[index];

	return channel->to != NO_INDEX && !channel->avoided &&
	       (change->was_sender[channel->from] || !graph->is_sender[channel->from]) &&
	       (change->was_sender[channel->to] || !graph->is_sender[channel->to]) &&
	       !home_knows(request->home, graph, index);
}

bool review_sees_new_cable(const struct patch_request *request)
{
	if (!request->restores)
		return false;
	for (uint32_t channel = 0; channel < request->change->now.channel_count; channel++)
		if (is_new_cable(request, channel))
			return true;
	return false;
}

bool review_finds_unfair_share(const struct patch_request *request, const struct patch *patch,
			       const struct survey *fresh, struct error *why)
{
	const struct graph *graph = &request->change->now;
	const struct fabric *fabric = graph->fabric;

	for (uint32_t index = 0; request->restores && index < graph->channel_count; index++) {
		const struct channel *channel = &graph->channels[index];
		uint64_t load = patch->survey.loads[index], fair = fresh->loads[index];

		if ((double)MIN(load, fair) >= (1 - load_tolerance) * (double)MAX(load, fair) ||
		    !is_new_cable(request, index))
			continue;

		const struct node *node = switch_node(fabric, channel->from);
		error_set(why, "the routes were made without the cable at %s, or for another rate",
			  port_label(fabric, node_port(fabric, node, channel->port)).text);
		return true;
	}
	return false;
}

/* A job's routes are meant to differ, so the fresh ones stand in for them. */
static struct score score_but_for_jobs(const struct patch_request *request, struct tables *tables,
				       const struct tables *fresh)
{
	const bool *held = request->options->held;
	struct tables *judged =
		held ? tables_resized(tables, tables->top_lid) : tables_retain(tables);

	for (uint32_t at = 0; held && at < judged->switch_count; at++)
		for (unsigned lid = 1; lid <= judged->top_lid; lid++)
			if (held[lid])
				tables_row(judged, at)[lid] = tables_row(fresh, at)[lid];

	struct score score =
		score_throughput(request->change->now.fabric, judged, request->options);
	tables_release(judged);
	return score;
}

bool review_finds_lost_throughput(const struct patch_request *request, const struct patch *patch,
				  const struct tables *fresh, struct error *why)
{
	const struct fabric *fabric = request->change->now.fabric;
	struct score kept = score_but_for_jobs(request, patch->tables, fresh);
	struct score best = score_throughput(fabric, fresh, request->options);
	double share = MIN(kept.random_throughput / best.random_throughput,
			   kept.shift_throughput / best.shift_throughput);

	error_set(why, "%s gave %.1f%% less throughput",
		  patch->arrivals ? "the fabric has grown, and the old routes"
				  : "the detours around what is still missing",
		  100 * (1 - share));
	return share < 1 - throughput_tolerance;
}
