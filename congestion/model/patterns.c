#include "congestion/model/patterns.h"

#include "base/random.h"

#include <math.h>

enum {
	USUAL_SENDERS = 16,
	HOT_SPOTS = 4, /* one after another, in the moving pattern */
	MAX_VICTIMS = 8,
	VICTIM_TRIES = 32, /* destinations for each source */
};

/* Victims are placed only where they leave this much of every link unused. */
#define HEADROOM 0.1

const char *const pattern_names[PATTERN_COUNT] = {
	"incast", "parking-lot", "moving", "permutation", "all-to-all",
};

struct builder {
	const struct subnet *subnet;
	const struct pattern_options *options;
	struct workload *workload;
	struct random random;
	index_vec idle; /* hosts that have no part yet, shuffled */
	double *gbps;	/* by port: what leaves it when every sender keeps to its fair share */
	bool *hot;	/* by port: senders use it */
};

static double port_gbps(const struct fabric *fabric, uint32_t port)
{
	return cc_port_mbps(fabric_port(fabric, port)) / 1000.0;
}

/* Empty if there is none; the model then says so. */
static void find_path(const struct builder *builder, uint32_t from, uint32_t to, struct path *path)
{
	const struct subnet *subnet = builder->subnet;

	if (!tables_walk(subnet->fabric, subnet->tables, from, fabric_port(subnet->fabric, to)->lid,
			 path))
		path->count = 0;
}

static uint32_t take_host(struct builder *builder)
{
	return builder->idle.items[--builder->idle.count];
}

static void add_flow(struct builder *builder, struct flow flow)
{
	flow.sl = builder->options->sl;
	VEC_PUSH(&builder->workload->flows, flow);
}

static void add_hot_spot(struct builder *builder, const uint32_t *senders, uint32_t target,
			 picos_t start, picos_t stop)
{
	const struct fabric *fabric = builder->subnet->fabric;
	unsigned count = builder->workload->senders;
	SCRATCH double *gbps = NEW_ARRAY(double, fabric->ports.count);
	struct path path;

	for (unsigned i = 0; i < count; i++) {
		add_flow(builder,
			 (struct flow){ senders[i], target, .start = start, .stop = stop });
		find_path(builder, senders[i], target, &path);
		for (unsigned hop = 0; hop < path.count; hop++) {
			uint32_t port = path.egress[hop];

			gbps[port] += port_gbps(fabric, target) / count;
			builder->gbps[port] = fmax(builder->gbps[port], gbps[port]);
			builder->hot[port] = true;
		}
	}
}

static bool add_victim(struct builder *builder, uint32_t from, uint32_t to)
{
	const struct fabric *fabric = builder->subnet->fabric;
	double load = builder->options->victim_load, offered = load * port_gbps(fabric, from);
	bool crosses = false;
	struct path path;

	find_path(builder, from, to, &path);
	for (unsigned hop = 0; hop < path.count; hop++) {
		uint32_t port = path.egress[hop];

		if (builder->gbps[port] + offered > (1 - HEADROOM) * port_gbps(fabric, port))
			return false;
		crosses |= builder->hot[port];
	}
	if (!crosses)
		return false;
	for (unsigned hop = 0; hop < path.count; hop++)
		builder->gbps[path.egress[hop]] += offered;
	add_flow(builder, (struct flow){ from, to, FLOW_VICTIM, .load = load });
	return true;
}

static void add_victims(struct builder *builder)
{
	const index_vec *idle = &builder->idle;
	struct workload *workload = builder->workload;

	for (size_t i = 0; i < idle->count && workload->victims < MAX_VICTIMS; i++) {
		for (unsigned try = 0; try < VICTIM_TRIES; try++) {
			uint32_t to = idle->items[random_below(&builder->random, idle->count)];

			if (to != idle->items[i] && add_victim(builder, idle->items[i], to)) {
				workload->victims++;
				break;
			}
		}
	}
}

/* How many of its last links the path from `source` to `target` shares with `lane`. */
static unsigned shared_links(const struct builder *builder, uint32_t source, uint32_t target,
			     const struct path *lane)
{
	struct path path;
	unsigned shared = 0;

	find_path(builder, source, target, &path);
	while (shared < MIN(path.count, lane->count) &&
	       path.egress[path.count - 1 - shared] == lane->egress[lane->count - 1 - shared])
		shared++;
	return shared;
}

/* Moves the senders to the end of `idle`: hosts that join one long lane, at each switch in turn. */
static void line_up(struct builder *builder, uint32_t target)
{
	uint32_t *hosts = builder->idle.items;
	size_t left = builder->idle.count;
	struct path lane = { 0 }, path;

	for (size_t i = 0; i < left; i++) {
		find_path(builder, hosts[i], target, &path);
		if (path.count > lane.count)
			lane = path;
	}

	SCRATCH uint32_t *joins_at = NEW_ARRAY(uint32_t, builder->subnet->fabric->ports.count);
	size_t goal = left - builder->workload->senders;

	for (size_t i = 0; i < left; i++)
		joins_at[hosts[i]] = shared_links(builder, hosts[i], target, &lane);
	for (unsigned step = 0; left > goal; step = (step + 1) % (lane.count + 1)) {
		size_t i = 0;

		while (i < left && joins_at[hosts[i]] != lane.count - step)
			i++;
		if (i == left)
			continue;

		uint32_t chosen = hosts[i];

		hosts[i] = hosts[--left];
		hosts[left] = chosen;
	}
}

static unsigned hot_spot_count(enum pattern pattern)
{
	if (pattern == PATTERN_MOVING)
		return HOT_SPOTS;
	return pattern == PATTERN_INCAST || pattern == PATTERN_PARKING_LOT;
}

static void build_hot_spots(struct builder *builder, unsigned spots)
{
	struct workload *workload = builder->workload;
	unsigned judged = spots - spots / 2; /* those of the second half */
	picos_t each = builder->options->duration / spots;
	uint32_t targets[HOT_SPOTS] = { 0 };

	for (unsigned i = 0; i < spots; i++)
		targets[i] = take_host(builder);
	workload->hot_port = targets[0];
	for (unsigned i = spots / 2; i < spots; i++)
		workload->hot_gbps += port_gbps(builder->subnet->fabric, targets[i]) / judged;
	if (builder->options->pattern == PATTERN_PARKING_LOT)
		line_up(builder, targets[0]);
	builder->idle.count -= workload->senders;
	for (unsigned i = 0; i < spots; i++)
		add_hot_spot(builder, builder->idle.items + builder->idle.count, targets[i],
			     i * each, (i + 1) * each);
	add_victims(builder);
}

/* Each host sends to the next `partners` of a random ring. */
static void build_ring(struct builder *builder, unsigned partners)
{
	const uint32_t *hosts = builder->idle.items;
	unsigned count = builder->workload->senders;

	for (unsigned i = 0; i < count; i++)
		for (unsigned step = 1; step <= partners; step++)
			add_flow(builder, (struct flow){ hosts[i], hosts[(i + step) % count] });
}

static bool count_senders(const struct pattern_options *options, unsigned hosts, unsigned *senders,
			  struct error *error)
{
	const char *name = pattern_names[options->pattern];
	unsigned spots = hot_spot_count(options->pattern), least = spots ? 1 : 2;

	if (hosts < spots + least)
		return FAIL(error, "%s needs %u hosts, and the fabric has %u", name, spots + least,
			    hosts);

	unsigned most = hosts - spots;

	if (options->pattern == PATTERN_ALL_TO_ALL)
		most = MIN(most, ALL_TO_ALL_MAX_HOSTS);
	*senders = options->senders ? options->senders
		   : options->pattern == PATTERN_PERMUTATION
			   ? most
			   : MIN(USUAL_SENDERS, MAX(least, hosts / 2));
	if (!options->senders)
		*senders = MIN(*senders, most);
	if (*senders < least || *senders > most)
		return FAIL(error, "%s takes from %u to %u senders on this fabric, not %u", name,
			    least, most, *senders);
	return true;
}

bool workload_create(const struct subnet *subnet, const struct pattern_options *options,
		     struct workload *workload, struct error *error)
{
	const struct fabric *fabric = subnet->fabric;
	SCRATCH double *gbps = NEW_ARRAY(double, fabric->ports.count);
	SCRATCH bool *hot = NEW_ARRAY(bool, fabric->ports.count);
	SCRATCH index_vec hosts = { 0 };

	*workload = (struct workload){ .hot_port = NO_INDEX };
	VEC_FOREACH (port, &fabric->ports)
		if (port_is_host(fabric, port) && !node_is_aggregation(port_node(fabric, port)))
			VEC_PUSH(&hosts, port_index(fabric, port));
	if (!count_senders(options, hosts.count, &workload->senders, error))
		return false;

	struct builder builder = { subnet, options, workload, { options->seed }, hosts, gbps, hot };
	unsigned spots = hot_spot_count(options->pattern);

	random_shuffle(&builder.random, hosts.items, hosts.count);
	if (spots)
		build_hot_spots(&builder, spots);
	else
		build_ring(&builder,
			   options->pattern == PATTERN_PERMUTATION ? 1 : workload->senders - 1);
	return true;
}

struct figures workload_judge(const struct fabric *fabric, const struct workload *workload,
			      const struct model_result *result)
{
	struct figures figures = { .slowest_gbps = INFINITY, .worst_victim_keeps = 1 };
	SCRATCH double *by_source = NEW_ARRAY(double, fabric->ports.count);
	double squares = 0;
	SCRATCH bool *counted = NEW_ARRAY(bool, fabric->ports.count);

	for (size_t i = 0; i < workload->flows.count; i++) {
		const struct flow *flow = &workload->flows.items[i];

		if (flow->role == FLOW_MAIN) {
			by_source[flow->source] += result->flow_gbps[i];
			continue;
		}

		double keeps =
			result->flow_gbps[i] / (flow->load * port_gbps(fabric, flow->source));

		figures.victims_keep += keeps / workload->victims;
		figures.worst_victim_keeps = fmin(figures.worst_victim_keeps, keeps);
	}
	VEC_FOREACH (flow, &workload->flows) {
		double gbps = by_source[flow->source];

		if (flow->role != FLOW_MAIN || counted[flow->source])
			continue;
		counted[flow->source] = true;
		figures.total_gbps += gbps;
		squares += gbps * gbps;
		figures.slowest_gbps = fmin(figures.slowest_gbps, gbps);
		figures.fastest_gbps = fmax(figures.fastest_gbps, gbps);
	}
	if (squares)
		figures.fairness = pow(figures.total_gbps, 2) / (workload->senders * squares);
	if (workload->hot_gbps) /* an earlier hot spot may still be draining */
		figures.hot_link_busy = fmin(1, figures.total_gbps / workload->hot_gbps);
	return figures;
}
