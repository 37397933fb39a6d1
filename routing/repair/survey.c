#include "routing/repair/survey.h"

#include "base/parallel.h"
#include "routing/repair/column.h"
#include "routing/repair/reach.h"

/* One LID of the block in hand. */
struct trace {
	struct column column;
	uint32_t *flow; /* by switch: the hosts that send through it, until that is counted */
	uint32_t intact_senders;
	uint16_t lid;
	bool to_host, runs_jobs;
};

/* What one thread has found. */
struct tally {
	struct trace traces[LFT_BLOCK];
	unsigned trace_count;
	struct turns turns;
	uint64_t *loads;
	uint8_t *tile;
};

struct pass {
	struct survey *survey;
	const struct graph *graph;
	const struct tables *tables;
};

/* Counts the first hop of an intact route, and leaves its flow with the next switch. */
static inline void count_hop(struct tally *tally, struct trace *trace, uint32_t egress,
			     uint32_t next, uint32_t flow)
{
	tally->loads[egress] += flow;
	trace->flow[next] += flow;
	if (next != trace->column.destination->last_switch)
		turns_mark(&tally->turns, egress, trace->column.entries[next * LFT_BLOCK]);
}

/* Going sender by sender keeps its channels in the cache, and nearly every route joins a known one
 * at the next switch. */
static void follow_sender(const struct pass *pass, struct tally *tally, uint32_t sender)
{
	const struct graph *graph = pass->graph;
	uint32_t hosts = graph->job_hosts[sender];

	for (struct trace *trace = tally->traces; trace < tally->traces + tally->trace_count;
	     trace++) {
		struct column *column = &trace->column;
		uint32_t egress = graph_egress(graph, sender, column->entries[sender * LFT_BLOCK]);

		if (!survey_counts(pass->survey, sender, trace->lid))
			continue;
		if (sender == column->destination->last_switch) {
			trace->intact_senders++;
			continue;
		}
		if (egress == NO_INDEX ||
		    !graph_is_open(graph, &graph->channels[egress], column->destination))
			continue;

		uint32_t next = graph->channels[egress].to;
		if (column->fate[next] != FATE_INTACT && !column_follow(column, next))
			continue;
		trace->intact_senders++;
		if (trace->to_host)
			count_hop(tally, trace, egress, next, trace->runs_jobs ? hosts : 0);
	}
}

/* Counts the rest of the routes that were followed so far, from the farthest switch inwards. */
static void count_onward_hops(struct tally *tally, struct trace *trace)
{
	const struct column *column = &trace->column;

	for (uint32_t i = column->intact_count; --i;) {
		uint32_t at = column->intact[i], egress = column->egress[at];

		count_hop(tally, trace, egress, column->graph->channels[egress].to,
			  trace->flow[at]);
		trace->flow[at] = 0;
	}
	trace->flow[column->intact[0]] = 0;
}

static bool is_stranded(struct column *column)
{
	const struct graph *graph = column->graph;

	for (uint32_t i = 0; i < graph->sender_count; i++)
		if (graph->senders[i] != column->destination->last_switch &&
		    column_follow(column, graph->senders[i]))
			return false;
	return true;
}

/* A switch without hosts may lack a route, except to the manager, but must not have a bad one. */
static bool other_switches_are_sound(const struct pass *pass, struct column *column, uint16_t lid)
{
	const bool *suspect = pass->survey->scope.suspect_lids;
	bool to_manager = lid == pass->graph->manager_lid;

	if (suspect && !suspect[lid] && !to_manager)
		return true;
	for (uint32_t at = 0; at < pass->graph->switch_count; at++)
		if (!pass->graph->is_sender[at] &&
		    (to_manager || column->entries[at * LFT_BLOCK] != NO_ROUTE) &&
		    !column_follow(column, at))
			return false;
	return true;
}

static enum lid_health judge(const struct pass *pass, struct trace *trace)
{
	struct column *column = &trace->column;
	const struct destination *destination = column->destination;

	if (trace->intact_senders < pass->graph->sender_count ||
	    column->entries[destination->last_switch * LFT_BLOCK] != destination->last_port)
		return trace->to_host && is_stranded(column) ? LID_STRANDED : LID_DAMAGED;
	return other_switches_are_sound(pass, column, trace->lid) ? LID_SOUND : LID_DAMAGED;
}

/* Routes to switches add no load and no turn. */
static bool is_traced(const struct pass *pass, unsigned lid)
{
	enum destination_kind kind = pass->graph->destinations[lid].kind;

	return kind == TO_HOST || (kind == TO_SWITCH && !pass->survey->scope.skips_health);
}

static void start_traces(const struct pass *pass, struct tally *tally, uint32_t block)
{
	const struct graph *graph = pass->graph;

	tally->trace_count = 0;
	for (unsigned lid = block * LFT_BLOCK; lid < (block + 1) * LFT_BLOCK; lid++) {
		if (lid > graph->top_lid || !is_traced(pass, lid))
			continue;

		struct trace *trace = &tally->traces[tally->trace_count++];
		column_start(&trace->column, lid, tally->tile + lid % LFT_BLOCK, LFT_BLOCK);
		trace->lid = lid;
		trace->intact_senders = 0;
		trace->to_host = graph->destinations[lid].kind == TO_HOST;
		trace->runs_jobs = graph->destinations[lid].runs_jobs;
	}
}

static void survey_block(const struct pass *pass, struct tally *tally, uint32_t block)
{
	const struct graph *graph = pass->graph;

	start_traces(pass, tally, block);
	if (!tally->trace_count)
		return;
	tile_load(tally->tile, pass->tables, block);
	for (uint32_t i = 0; i < graph->sender_count; i++)
		follow_sender(pass, tally, graph->senders[i]);
	for (struct trace *trace = tally->traces; trace < tally->traces + tally->trace_count;
	     trace++) {
		if (trace->to_host)
			count_onward_hops(tally, trace);
		if (!pass->survey->scope.skips_health)
			pass->survey->health[trace->lid] = judge(pass, trace);
	}
}

/* Each thread keeps a tally of its own, and adds it to the survey at the end. */
static void survey_blocks(void *context, struct tasks *blocks)
{
	const struct pass *pass = context;
	const struct graph *graph = pass->graph;
	SCRATCH_ARENA(scratch);
	struct tally tally = {
		.loads = ARENA_NEW(&scratch, uint64_t, graph->channel_count),
		.tile = ARENA_NEW(&scratch, uint8_t, graph->switch_count * LFT_BLOCK),
	};

	turns_init(&tally.turns, graph);
	for (unsigned i = 0; i < LFT_BLOCK; i++)
		tally.traces[i] =
			(struct trace){ column_create(&scratch, graph),
					ARENA_NEW(&scratch, uint32_t, graph->switch_count) };
	FOR_EACH_TASK (block, blocks)
		survey_block(pass, &tally, block);
	tasks_serialize(blocks);
	turns_merge(&pass->survey->turns, &tally.turns);
	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		pass->survey->loads[channel] += tally.loads[channel];
	turns_free(&tally.turns);
}

void survey_init(struct survey *survey, const struct graph *graph)
{
	*survey = (struct survey){
		.health = NEW_ARRAY(uint8_t, graph->top_lid + 1u),
		.loads = NEW_ARRAY(uint64_t, graph->channel_count),
	};
	turns_init(&survey->turns, graph);
}

void survey_tables(struct survey *survey, const struct graph *graph, const struct tables *tables,
		   struct survey_scope scope)
{
	struct pass pass = { .survey = survey, .graph = graph, .tables = tables };

	survey_init(survey, graph);
	survey->scope = scope;
	parallel_run(tables->stride / LFT_BLOCK, survey_blocks, &pass);
	survey->has_credit_loop = !turns_sort(&survey->turns);
}

void survey_free(struct survey *survey)
{
	free(survey->health);
	free(survey->loads);
	turns_free(&survey->turns);
}

void survey_load_lid(struct survey *survey, const struct tables *tables, uint16_t lid, int sign)
{
	const struct graph *graph = survey->turns.graph;

	for (uint32_t i = 0; graph->destinations[lid].runs_jobs && i < graph->sender_count; i++) {
		uint64_t pairs = graph->job_hosts[graph->senders[i]];

		FOR_EACH_HOP (hop, graph, tables, graph->senders[i], lid)
			survey->loads[hop] += sign > 0 ? pairs : -MIN(pairs, survey->loads[hop]);
	}
}

double survey_peak_use(const struct survey *survey)
{
	const struct graph *graph = survey->turns.graph;
	double peak = 0;

	for (uint32_t channel = 0; channel < graph->channel_count; channel++)
		if (survey->loads[channel])
			peak = MAX(peak, (double)survey->loads[channel] / graph->mbps[channel]);
	return peak;
}

static void find_lids_over_avoided(const struct graph *graph, const struct tables *tables,
				   bool *crosses)
{
	for (uint32_t index = 0; index < graph->channel_count; index++) {
		const struct channel *channel = &graph->channels[index];

		for (unsigned lid = 1; channel->avoided && lid <= graph->top_lid; lid++)
			crosses[lid] |= tables_row(tables, channel->from)[lid] == channel->port;
	}
}

bool admit_routes_over_avoided(const struct graph *graph, const struct tables *tables,
			       struct turns *turns)
{
	SCRATCH_ARENA(scratch);
	bool *crosses = ARENA_NEW(&scratch, bool, graph->top_lid + 1u), admitted = true;
	struct reach reach = reach_create(&scratch, graph, NULL);

	find_lids_over_avoided(graph, tables, crosses);
	for (unsigned lid = 1; admitted && lid <= graph->top_lid; lid++) {
		struct mixture entries = { lid, tables->ports + lid, tables->ports + lid,
					   tables->stride };

		if (!crosses[lid] || graph->destinations[lid].kind != TO_HOST)
			continue;
		reach_from_senders(&reach);
		admitted = reach_admit(&reach, &entries, turns);
	}
	turns_commit(turns);
	return admitted;
}
