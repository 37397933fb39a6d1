#include "routing/repair/ease.h"

#include "routing/balance/polish.h"
#include "routing/repair/column.h"
#include "routing/repair/survey.h"

#include <math.h>

enum { MOST_HOPS = 100 * 1000 * 1000 };

/* A move must be worth its write. */
static const double least_gain = 0.02;

struct easer {
	const struct graph *graph;
	struct tables *tables;
	struct survey survey;
	struct column column;
	uint16_t lid;
	/* By switch: the hosts that run jobs, and the senders, whose packets pass it. */
	uint32_t *hosts, *senders;
	uint64_t hops;
};

static uint32_t egress_after(const struct easer *easer, uint32_t channel)
{
	return easer->column.egress[easer->graph->channels[channel].to];
}

/* Adds the flow of a switch to the way that begins with a channel, or with a sign of -1 takes it
 * off. */
static void shift_flow(struct easer *easer, uint32_t channel, int sign)
{
	uint32_t from = easer->graph->channels[channel].from;

	for (; channel != NO_INDEX; channel = egress_after(easer, channel)) {
		uint32_t to = easer->graph->channels[channel].to;

		easer->survey.loads[channel] += sign * (int64_t)easer->hosts[from];
		easer->hosts[to] += sign * easer->hosts[from];
		easer->senders[to] += sign * easer->senders[from];
	}
}

/* What a switch's flow would add to the sum of squared loads, on a way that does not carry it. */
static double price_way(struct easer *easer, uint32_t channel)
{
	const struct graph *graph = easer->graph;
	uint32_t from = graph->channels[channel].from;
	double price = 0;

	if (!graph_is_open(graph, &graph->channels[channel], easer->column.destination) ||
	    !column_follow(&easer->column, graph->channels[channel].to))
		return INFINITY;
	for (; channel != NO_INDEX; channel = egress_after(easer, channel), easer->hops++) {
		if (graph->channels[channel].to == from)
			return INFINITY;
		price += (2.0 * (double)easer->survey.loads[channel] + easer->hosts[from]) /
			 graph->mbps[channel];
	}
	return price;
}

static bool admit_way(struct easer *easer, uint32_t first)
{
	const struct graph *graph = easer->graph;
	struct turns *turns = &easer->survey.turns;
	bool admitted = true;

	FOR_EACH_LINK (link, graph, graph->channels[first].from)
		if (admitted && easer->senders[link->to] &&
		    easer->column.egress[link->to] == link->reverse)
			admitted = turns_admit(turns, (struct turn){ link->reverse, first });
	for (uint32_t channel = first, next;
	     admitted && (next = egress_after(easer, channel)) != NO_INDEX; channel = next)
		admitted = turns_admit(turns, (struct turn){ channel, next });
	(admitted ? turns_commit : turns_roll_back)(turns);
	return admitted;
}

/* Returns whether it has moved. */
static bool ease_entry(struct easer *easer, uint32_t at)
{
	uint32_t *egress = &easer->column.egress[at], held = *egress;

	shift_flow(easer, held, -1);

	double best = (1 - least_gain) * price_way(easer, held);
	FOR_EACH_LINK (link, easer->graph, at) {
		uint32_t channel = link - easer->graph->channels;
		double price = price_way(easer, channel);

		if (price < best && admit_way(easer, channel)) {
			best = price;
			*egress = channel;
		}
	}
	shift_flow(easer, *egress, 1);
	tables_row(easer->tables, at)[easer->lid] = easer->graph->channels[*egress].port;
	return *egress != held;
}

static void ease_lid(struct easer *easer, uint16_t lid)
{
	const struct graph *graph = easer->graph;
	struct column *column = &easer->column;

	easer->lid = lid;
	column_start(column, lid, easer->tables->ports + lid, easer->tables->stride);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		easer->hosts[at] = graph->job_hosts[at];
		easer->senders[at] = graph->is_sender[at];
		if (!column_follow(column, at) && graph->is_sender[at])
			return; /* it is cut off, or crosses an avoided cable */
	}
	for (uint32_t i = column->intact_count; --i;) {
		uint32_t at = column->intact[i], next = graph->channels[column->egress[at]].to;

		easer->hosts[next] += easer->hosts[at];
		easer->senders[next] += easer->senders[at];
	}
	for (uint32_t i = 1; i < column->intact_count; i++)
		if (easer->hosts[column->intact[i]] && !graph->is_silent[column->intact[i]] &&
		    ease_entry(easer, column->intact[i]))
			break;
}

/* Polishing takes every entry for a legal one on a cable that an engine would use. */
static bool can_be_polished(const struct graph *graph)
{
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		if (!graph->is_sender[at] || graph->is_silent[at])
			return false;
		FOR_EACH_LINK (channel, graph, at)
			if (channel->avoided)
				return false;
	}
	return graph->component_count == 1;
}

static void polish(const struct turns *turns, struct tables *tables,
		   const struct routing_options *options)
{
	static const struct polish_style style = {
		.passes = 4, .weight = 2, .tariff = PLAIN_TARIFF, .work = 200e6
	};
	graph_vec parts = graphs_create(turns->graph->fabric, options, tables);
	const struct graph *part = parts.items;
	SCRATCH float *position = NEW_ARRAY(float, part->channel_count);

	for (uint32_t index = 0; index < part->channel_count; index++) {
		const struct channel *channel = &part->channels[index];

		position[index] = (float)turns->position[graph_egress(
			turns->graph, part->fabric_switch[channel->from], channel->port)];
	}
	polish_shifts(&(struct turn_order){ part, position }, &style, options);
	graphs_free(&parts);
}

/* Whether the tables' turns have an order, which the survey then holds. */
static bool survey_turns(struct survey *survey, const struct graph *graph,
			 const struct tables *tables)
{
	survey_tables(survey, graph, tables, (struct survey_scope){ .skips_health = true });
	return !survey->has_credit_loop && admit_routes_over_avoided(graph, tables, &survey->turns);
}

struct tables *tables_nudged(const struct graph *graph, const struct tables *tables)
{
	SCRATCH_ARENA(arena);
	struct easer easer = {
		graph,
		tables_resized(tables, tables->top_lid),
		.column = column_create(&arena, graph),
		.hosts = ARENA_NEW(&arena, uint32_t, graph->switch_count),
		.senders = ARENA_NEW(&arena, uint32_t, graph->switch_count),
	};

	if (survey_turns(&easer.survey, graph, tables))
		for (unsigned lid = 1; lid <= graph->top_lid && easer.hops < MOST_HOPS; lid++)
			if (graph->destinations[lid].runs_jobs)
				ease_lid(&easer, lid);
	survey_free(&easer.survey);
	return easer.tables;
}

struct tables *tables_polished(const struct graph *graph, const struct tables *tables,
			       const struct routing_options *options)
{
	struct tables *polished = tables_resized(tables, tables->top_lid);
	struct survey survey;

	if (survey_turns(&survey, graph, tables) && can_be_polished(graph))
		polish(&survey.turns, polished, options);
	survey_free(&survey);
	return polished;
}
