/* Turns down paths into tables. For one destination switch at a time it finds every switch's choice
 * of channels, and then picks among them for each host there. Nothing carries over from one
 * destination to the next, so they can go to any thread. */
#include "base/parallel.h"
#include "routing/tree/tree.h"

#include <string.h>

enum { DESTINATIONS_PER_TASK = 16, NO_SLOT = 0xff };

/* What one switch may do for the destination in hand. */
struct choice {
	uint32_t distance; /* NO_INDEX while it has no way */
	uint8_t count;
	uint8_t direction;
	bool climbs; /* some channel leads towards the front of the ranking */
};

struct target {
	struct down_path down_path;
	uint32_t colour[TREE_MAX_LEVELS]; /* of the down path, or the level's count of colours */
	uint16_t lid;
	uint8_t port;
};

struct worker {
	struct choice *choices; /* by switch */
	uint32_t *channels;	/* each switch's choice, from its first_channel on */
	struct ways ways;
	VEC(struct target) targets;
};

struct job {
	const struct tree *tree;
	const struct graph *graph;
	struct colouring colouring;
	struct down_path *down_paths; /* by rank */
	struct hosts_by_switch hosts;
	index_vec destinations;
	uint8_t **slot_of_colour; /* by switch and colour: its upward channel, or NO_SLOT */
	bool *uneven;		  /* by switch: its channels in one direction differ in worth */
};

/* Takes the switch's channels in one direction that keep to the ranking. Sideways and down only
 * the shortest count. Upwards all do: two edges that share a board would else send everything to
 * each other through it. */
static void find_choice(const struct job *job, struct worker *worker, uint32_t sw,
			enum direction direction, bool with_spurs)
{
	const struct tree *tree = job->tree;
	const uint32_t *rank = tree->ranking.rank;
	uint32_t *listed = worker->channels + job->graph->first_channel[sw];
	uint32_t nearest = NO_INDEX - 1, count = 0;
	bool climbs = false;

	FOR_EACH_WAY (c, tree, sw, direction) {
		uint32_t to = job->graph->channels[*c].to;
		const struct choice *beyond = &worker->choices[to];
		bool spur = tree->ranking.spur[*c];

		if (beyond->distance == NO_INDEX ||
		    (spur ? !with_spurs : beyond->climbs && rank[to] > rank[sw]))
			continue;
		if (direction != UPWARDS) {
			if (beyond->direction != DOWNWARDS || beyond->distance > nearest)
				continue;
			if (beyond->distance < nearest)
				count = climbs = 0;
		}
		nearest = MIN(nearest, beyond->distance);
		listed[count++] = *c;
		climbs |= rank[to] < rank[sw] && !spur;
	}
	if (count)
		worker->choices[sw] = (struct choice){ nearest + 1, count, direction, climbs };
}

/* For a switch that the levels leave without a way: any step towards the front is legal. */
static void find_detour(const struct job *job, struct worker *worker, uint32_t sw)
{
	const struct graph *graph = job->graph;
	const uint32_t *rank = job->tree->ranking.rank;
	uint32_t *listed = worker->channels + graph->first_channel[sw];
	uint32_t nearest = NO_INDEX - 1, count = 0;

	FOR_EACH_CHANNEL (c, graph, sw) {
		uint32_t to = graph->channels[c].to;
		const struct choice *beyond = &worker->choices[to];

		if (beyond->distance > nearest || (beyond->climbs && rank[to] > rank[sw]) ||
		    job->tree->ranking.spur[c])
			continue;
		if (beyond->distance < nearest)
			count = 0;
		nearest = beyond->distance;
		listed[count++] = c;
	}
	worker->choices[sw] = (struct choice){ nearest + 1, count, SIDEWAYS, true };
}

/* When even the front has no way by the levels, the ranking alone decides. */
static void choose_by_ranking(const struct job *job, struct worker *worker, uint32_t destination)
{
	const struct graph *graph = job->graph;
	const struct ways *ways = &worker->ways;

	ways_find(&worker->ways, graph, &job->tree->ranking, destination);
	for (uint32_t place = 1; place < graph->switch_count; place++) {
		uint32_t sw = ways->order[place],
			 count = ways->first[place + 1] - ways->first[place];

		worker->choices[sw] = (struct choice){ ways->distance[sw], count, SIDEWAYS };
		memcpy(worker->channels + graph->first_channel[sw],
		       ways->channels + ways->first[place], count * sizeof(uint32_t));
	}
}

/* The front may begin a route on a spur only if no other switch sends through it. */
static void open_spurs(const struct job *job, struct worker *worker)
{
	const struct graph *graph = job->graph;
	uint32_t front = job->tree->ranking.order[0];

	FOR_EACH_LINK (link, graph, front) {
		const uint32_t *listed = worker->channels + graph->first_channel[link->to];

		for (uint32_t i = 0; i < worker->choices[link->to].count; i++)
			if (listed[i] == link->reverse)
				return;
	}
	find_choice(job, worker, front, UPWARDS, true);
}

static void find_choices(const struct job *job, struct worker *worker, uint32_t destination)
{
	const struct tree *tree = job->tree;
	struct choice *choices = worker->choices;
	uint32_t count = job->graph->switch_count, front = tree->ranking.order[0];

	for (uint32_t sw = 0; sw < count; sw++)
		choices[sw] = (struct choice){ .distance = NO_INDEX };
	choices[destination] = (struct choice){ .direction = DOWNWARDS };
	for (uint32_t i = 0; i < count; i++)
		if (tree->level[tree->by_level[i]] > tree->level[destination])
			find_choice(job, worker, tree->by_level[i], DOWNWARDS,
				    destination == front);
	for (uint32_t i = count; i--;) {
		uint32_t sw = tree->by_level[i];

		if (choices[sw].distance == NO_INDEX)
			find_choice(job, worker, sw, SIDEWAYS, false);
		if (choices[sw].distance == NO_INDEX)
			find_choice(job, worker, sw, UPWARDS, false);
	}
	if (choices[front].distance == NO_INDEX)
		choose_by_ranking(job, worker, destination);
	for (uint32_t rank = 1; rank < count; rank++)
		if (choices[tree->ranking.order[rank]].distance == NO_INDEX)
			find_detour(job, worker, tree->ranking.order[rank]);
	if (choices[front].direction == UPWARDS)
		open_spurs(job, worker);
}

/* One switch's choice, laid out for picking. */
struct candidates {
	uint32_t sw, count;
	const uint32_t *channels;
	uint8_t port[MAX_PORTS + 2]; /* by slot: 0 unless it is in the choice */
	float best_worth, total_worth;
};

/* Consecutive serials give fractions that are spread evenly between 0 and 1. */
static float spread_fraction(uint32_t serial)
{
	return (float)(serial * 0x9e3779b9u >> 8) * 0x1p-24f;
}

static uint32_t take_turn(const struct job *job, const struct candidates *candidates,
			  uint32_t serial)
{
	if (!job->uneven[candidates->sw])
		return candidates->channels[serial % candidates->count];

	float point =
		spread_fraction(hash_mix(candidates->sw) + serial * 3) * candidates->total_worth;
	uint32_t i = 0;
	while (i + 1 < candidates->count &&
	       (point -= job->colouring.worth[candidates->channels[i]]) >= 0)
		i++;
	return candidates->channels[i];
}

/* A weak channel takes only part of the hosts of its colour. */
static bool is_too_weak(const struct job *job, const struct candidates *candidates, uint32_t c,
			uint32_t serial)
{
	return job->colouring.worth[c] < spread_fraction(serial) * candidates->best_worth;
}

static uint8_t pick_upwards(const struct job *job, const struct candidates *candidates,
			    const struct target *target, uint32_t level)
{
	uint8_t slot = job->slot_of_colour[candidates->sw][target->colour[level]];
	uint32_t serial = target->down_path.serial;
	uint32_t wanted = job->graph->first_channel[candidates->sw] + slot;

	if (candidates->port[slot] &&
	    !(job->uneven[candidates->sw] && is_too_weak(job, candidates, wanted, serial)))
		return candidates->port[slot];

	uint32_t other = take_turn(job, candidates, serial);
	if (other == wanted)
		other = candidates->channels[candidates->channels[0] == wanted];
	return job->graph->channels[other].port;
}

static uint8_t pick_downwards(const struct job *job, const struct candidates *candidates,
			      const struct target *target, uint32_t level)
{
	const struct graph *graph = job->graph;
	uint32_t up = target->down_path.up[level - 1];

	if (up != NO_INDEX && graph->channels[up].to == candidates->sw) {
		uint32_t slot = graph->channels[up].reverse - graph->first_channel[candidates->sw];

		if (candidates->port[slot])
			return candidates->port[slot];
	}
	/* From beside the down path, joining it saves sharing another host's last cable. */
	for (uint32_t i = 0; up != NO_INDEX && level > 1 && i < candidates->count; i++) {
		const struct channel *channel =
			&graph->channels[candidates->channels[(i + target->down_path.serial) %
							      candidates->count]];

		if (channel->to == graph->channels[up].from)
			return channel->port;
	}
	return graph->channels[take_turn(job, candidates, target->down_path.serial)].port;
}

static void lay_out_candidates(const struct job *job, struct candidates *candidates)
{
	const struct graph *graph = job->graph;

	for (uint32_t i = 0; i < candidates->count; i++)
		candidates->port[candidates->channels[i] - graph->first_channel[candidates->sw]] =
			graph->channels[candidates->channels[i]].port;
	for (uint32_t i = 0; job->uneven[candidates->sw] && i < candidates->count; i++) {
		candidates->best_worth =
			MAX(candidates->best_worth, job->colouring.worth[candidates->channels[i]]);
		candidates->total_worth += job->colouring.worth[candidates->channels[i]];
	}
}

static void fill_row(const struct job *job, const struct worker *worker, uint32_t sw)
{
	const struct graph *graph = job->graph;
	const struct choice choice = worker->choices[sw];
	const uint32_t *channels = worker->channels + graph->first_channel[sw];
	const struct target *target = worker->targets.items, *end = target + worker->targets.count;
	uint8_t *restrict row = graph_row(graph, sw);
	uint32_t level = job->tree->level[sw];

	if (choice.count <= 1) {
		uint8_t only = choice.count ? graph->channels[*channels].port : 0;

		for (; target < end; target++)
			row[target->lid] = only ? only : target->port;
		return;
	}

	struct candidates candidates = { .sw = sw, .count = choice.count, .channels = channels };
	lay_out_candidates(job, &candidates);
	if (choice.direction == UPWARDS)
		for (; target < end; target++)
			row[target->lid] = pick_upwards(job, &candidates, target, level);
	else if (choice.direction == DOWNWARDS)
		for (; target < end; target++)
			row[target->lid] = pick_downwards(job, &candidates, target, level);
	else
		for (; target < end; target++)
			row[target->lid] = graph->channels[take_turn(job, &candidates,
								     target->down_path.serial)]
						   .port;
}

static void list_targets(const struct job *job, struct worker *worker, uint32_t rank)
{
	const struct colouring *colouring = &job->colouring;
	const struct host *host = &job->graph->hosts.items[rank];

	for (unsigned offset = 0; offset < host->lid_count; offset++) {
		struct target target = { job->down_paths[rank], .lid = host->lid + offset,
					 host->port };

		if (offset)
			target.down_path = down_path_variant(
				job->tree, colouring, &job->down_paths[rank], host->sw, offset);
		for (uint32_t level = 0; level < TREE_MAX_LEVELS; level++) {
			uint32_t up = target.down_path.up[level];

			target.colour[level] =
				up == NO_INDEX ? colouring->colours[level] : colouring->colour[up];
		}
		VEC_PUSH(&worker->targets, target);
	}
}

static void route_destination(const struct job *job, struct worker *worker, uint32_t destination)
{
	const uint32_t *first = &job->hosts.first[destination];

	find_choices(job, worker, destination);
	worker->targets.count = 0;
	for (uint32_t host = first[0]; host < first[1]; host++)
		list_targets(job, worker, job->hosts.ranks[host]);
	for (uint32_t sw = 0; sw < job->graph->switch_count; sw++)
		fill_row(job, worker, sw);
}

static void route_destinations(void *context, struct tasks *tasks)
{
	const struct job *job = context;
	SCRATCH_ARENA(scratch);
	struct worker worker = { ARENA_NEW(&scratch, struct choice, job->graph->switch_count),
				 ARENA_NEW(&scratch, uint32_t, job->graph->channel_count),
				 ways_create(&scratch, job->graph) };

	FOR_EACH_TASK (task, tasks) {
		size_t end = MIN(job->destinations.count, (task + 1) * DESTINATIONS_PER_TASK);

		for (size_t i = task * DESTINATIONS_PER_TASK; i < end; i++)
			route_destination(job, &worker, job->destinations.items[i]);
	}
	VEC_FREE(&worker.targets);
}

static void prepare_switch(struct job *job, struct arena *arena, uint32_t sw)
{
	const struct tree *tree = job->tree;
	const struct colouring *colouring = &job->colouring;
	size_t colours = colouring->colours[tree->level[sw]] + 1;

	job->slot_of_colour[sw] = memset(arena_alloc(arena, colours, 1), NO_SLOT, colours);
	FOR_EACH_WAY (c, tree, sw, UPWARDS)
		job->slot_of_colour[sw][colouring->colour[*c]] = *c - job->graph->first_channel[sw];
	for (unsigned direction = 0; direction < DIRECTIONS; direction++) {
		const uint32_t *first = &tree->sorted[tree->first[sw * DIRECTIONS + direction]];

		FOR_EACH_WAY (c, tree, sw, direction)
			job->uneven[sw] |= colouring->worth[*c] != colouring->worth[*first];
	}
	if (job->graph->job_hosts[sw])
		VEC_PUSH(&job->destinations, sw);
}

void tree_route(const struct tree *tree)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	struct job job = {
		.tree = tree,
		.graph = graph,
		.colouring = colouring_create(&scratch, tree),
		.down_paths = ARENA_NEW(&scratch, struct down_path, graph->hosts.count),
		.hosts = hosts_by_switch(&scratch, graph, 0, graph_loaded_hosts(graph)),
		.slot_of_colour = ARENA_NEW(&scratch, uint8_t *, graph->switch_count),
		.uneven = ARENA_NEW(&scratch, bool, graph->switch_count),
	};

	for (unsigned group = 0; group < HOSTS_AGGREGATION; group++)
		choose_down_paths(tree, &job.colouring, group, job.down_paths);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		prepare_switch(&job, &scratch, sw);

	/* In order of LID, a thread finishes the cache lines that it begins. */
	uint32_t *first_lid = ARENA_NEW(&scratch, uint32_t, graph->switch_count);
	VEC_FOREACH (sw, &job.destinations)
		first_lid[*sw] = graph->hosts.items[job.hosts.ranks[job.hosts.first[*sw]]].lid;
	index_sort(job.destinations.items, job.destinations.count, first_lid);
	parallel_run(howmany(job.destinations.count, DESTINATIONS_PER_TASK), route_destinations,
		     &job);
	VEC_FREE(&job.destinations);
	updown_route_switches(graph, &tree->ranking);
}
