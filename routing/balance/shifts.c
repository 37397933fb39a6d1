#include "routing/balance/shifts.h"

#include <math.h>

enum {
	LISTED_FLOWS = 7, /* on a more crowded channel the rest have little to lose */
	MAX_LEDGER_BYTES = 128 << 20,
};

/* One channel in one shift. A flow is named by the rank of its destination. */
struct cell {
	uint8_t count, listed;
	uint16_t flows[LISTED_FLOWS];
};

struct flow {
	float share;	/* Gb/s */
	float per_line; /* 1 / the rate of its slower host */
};

/* What a trial path would leave to a flow. */
struct trial {
	uint32_t number;
	float share;
};

struct shifts {
	const struct graph *graph;
	uint32_t hosts;
	struct hosts_by_switch by_switch;
	struct cell *cells; /* by channel and shift */
	struct flow *flows; /* by flow and shift */
	uint32_t withdrawn;
	uint64_t work;

	struct trial *trials; /* by flow */
	uint32_t trial_number;
	uint32_t *upstream; /* switches */
	uint32_t *senders, sender_count;
};

/* Hosts of one switch mostly have consecutive ranks and the same routes, so the shift varies
 * fastest. */
static struct cell *cell_of(const struct shifts *shifts, uint32_t channel, uint32_t shift)
{
	return &shifts->cells[(size_t)channel * shifts->hosts + shift];
}

static struct flow *flow_of(const struct shifts *shifts, uint32_t flow, uint32_t shift)
{
	return &shifts->flows[(size_t)flow * shifts->hosts + shift];
}

/* Also the sender, given a shift and a destination. */
static uint32_t shift_between(const struct shifts *shifts, uint32_t from, uint32_t to)
{
	return to >= from ? to - from : to + shifts->hosts - from;
}

/* NO_INDEX once there. */
static uint32_t channel_towards(const struct graph *graph, uint32_t sw, const struct host *to)
{
	return sw == to->sw ? NO_INDEX : graph_next(graph, sw, to->lid);
}

static void recompute_share(struct shifts *shifts, uint32_t shift, uint32_t flow)
{
	const struct graph *graph = shifts->graph;
	const struct host *from = &graph->hosts.items[shift_between(shifts, shift, flow)];
	const struct host *to = &graph->hosts.items[flow];
	float share = MIN(from->rate, to->rate);

	for (uint32_t c = channel_towards(graph, from->sw, to); c != NO_INDEX;
	     c = channel_towards(graph, graph->channels[c].to, to), shifts->work += 2) {
		unsigned count = cell_of(shifts, c, shift)->count;

		share = MIN(share, graph->channels[c].rate / (float)MAX(count, 1));
	}
	flow_of(shifts, flow, shift)->share = share;
}

static void lower_share(struct flow *flow, float share)
{
	flow->share = MIN(flow->share, share);
}

static void join_cell(struct shifts *shifts, uint32_t shift, uint32_t c, uint32_t flow)
{
	struct cell *cell = cell_of(shifts, c, shift);

	cell->count += cell->count < UINT8_MAX;

	float share = shifts->graph->channels[c].rate / (float)cell->count;
	for (unsigned i = 0; i < cell->listed; i++)
		lower_share(flow_of(shifts, cell->flows[i], shift), share);
	lower_share(flow_of(shifts, flow, shift), share);
	if (cell->listed < LISTED_FLOWS)
		cell->flows[cell->listed++] = flow;
	shifts->work += 1 + cell->listed;
}

static void leave_cell(struct shifts *shifts, uint32_t shift, uint32_t c, uint32_t flow)
{
	struct cell *cell = cell_of(shifts, c, shift);
	float share = shifts->graph->channels[c].rate / (float)MAX(cell->count, 1);

	shifts->work += 1 + cell->listed;
	cell->count -= cell->count > 0;
	for (unsigned i = cell->listed; i--;)
		if (cell->flows[i] == flow)
			cell->flows[i] = cell->flows[--cell->listed];
		else if (flow_of(shifts, cell->flows[i], shift)->share >= share)
			recompute_share(shifts, shift, cell->flows[i]);
}

void shifts_enter(struct shifts *shifts, uint32_t rank)
{
	const struct graph *graph = shifts->graph;
	const struct host *to = &graph->hosts.items[rank];

	for (uint32_t sender = 0; sender < shifts->hosts; sender++) {
		const struct host *from = &graph->hosts.items[sender];
		uint32_t shift = shift_between(shifts, sender, rank);
		float line = MIN(from->rate, to->rate);

		*flow_of(shifts, rank, shift) = (struct flow){ line, 1 / line };
		for (uint32_t c = channel_towards(graph, from->sw, to); c != NO_INDEX;
		     c = channel_towards(graph, graph->channels[c].to, to))
			join_cell(shifts, shift, c, rank);
	}
}

void shifts_withdraw(struct shifts *shifts, uint32_t rank)
{
	const struct graph *graph = shifts->graph;
	const struct host *to = &graph->hosts.items[rank];

	shifts->withdrawn = rank;
	for (uint32_t sender = 0; sender < shifts->hosts; sender++)
		for (uint32_t c = channel_towards(graph, graph->hosts.items[sender].sw, to);
		     c != NO_INDEX; c = channel_towards(graph, graph->channels[c].to, to))
			leave_cell(shifts, shift_between(shifts, sender, rank), c, rank);
}

void shifts_gather_senders(struct shifts *shifts, const uint32_t *next, uint32_t sw)
{
	const struct graph *graph = shifts->graph;
	const struct hosts_by_switch *hosts = &shifts->by_switch;
	uint32_t found = 1;

	shifts->sender_count = 0;
	shifts->upstream[0] = sw;
	for (uint32_t place = 0; place < found; place++) {
		uint32_t at = shifts->upstream[place];

		FOR_EACH_CHANNEL (c, graph, at)
			if (next[graph->channels[c].to] == graph->channels[c].reverse)
				shifts->upstream[found++] = graph->channels[c].to;
		for (uint32_t i = hosts->first[at]; i < hosts->first[at + 1]; i++)
			shifts->senders[shifts->sender_count++] = hosts->ranks[i];
	}
}

static float loss_of_flow(struct shifts *shifts, const uint32_t *next, uint32_t sender,
			  uint32_t channel)
{
	const struct graph *graph = shifts->graph;
	uint32_t shift = shift_between(shifts, sender, shifts->withdrawn);
	uint32_t fork = graph->channels[channel].from, number = ++shifts->trial_number, work = 0;
	float own = INFINITY, harm = 0;

	for (uint32_t sw = graph->hosts.items[sender].sw; next[sw] != NO_INDEX;) {
		uint32_t c = sw == fork ? channel : next[sw];
		const struct cell *cell = cell_of(shifts, c, shift);
		float share = graph->channels[c].rate / (float)(cell->count + 1);

		own = MIN(own, share);
		for (unsigned i = 0; i < cell->listed; i++) {
			const struct flow *flow = flow_of(shifts, cell->flows[i], shift);
			struct trial *trial = &shifts->trials[cell->flows[i]];
			float before = trial->number == number ? trial->share : flow->share;
			float after = MIN(before, share);

			harm += (before - after) * flow->per_line;
			*trial = (struct trial){ number, after };
		}
		work += 1 + cell->listed;
		sw = graph->channels[c].to;
	}
	shifts->work += work;
	own *= flow_of(shifts, shifts->withdrawn, shift)->per_line;
	return 1 - MIN(own, 1) + harm;
}

float shifts_loss(struct shifts *shifts, const uint32_t *next, uint32_t channel, float limit)
{
	float count = (float)MAX(shifts->sender_count, 1), sum = 0;

	for (uint32_t i = 0; i < shifts->sender_count && sum <= limit * count; i++)
		sum += loss_of_flow(shifts, next, shifts->senders[i], channel);
	return sum / count;
}

uint64_t shifts_work(const struct shifts *shifts)
{
	return shifts->work;
}

struct shifts *shifts_create(struct arena *arena, const struct graph *graph)
{
	size_t hosts = graph->first_host[HOSTS_COMPUTE + 1];
	size_t per_shift = graph->channel_count * sizeof(struct cell) + hosts * sizeof(struct flow);

	if (hosts * per_shift > MAX_LEDGER_BYTES)
		return NULL;

	struct shifts *shifts = ARENA_NEW(arena, struct shifts, 1);
	*shifts = (struct shifts){
		.graph = graph,
		.hosts = hosts,
		.by_switch = hosts_by_switch(arena, graph, 0, hosts),
		.senders = ARENA_NEW(arena, uint32_t, hosts),
		.cells = ARENA_NEW(arena, struct cell, hosts * graph->channel_count),
		.flows = ARENA_NEW(arena, struct flow, hosts * hosts),
		.trials = ARENA_NEW(arena, struct trial, hosts),
		.upstream = ARENA_NEW(arena, uint32_t, graph->switch_count),
	};
	for (uint32_t rank = 0; rank < hosts; rank++)
		shifts_enter(shifts, rank);
	return shifts;
}
