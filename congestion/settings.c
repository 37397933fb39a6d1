/* A sender's index rises with each marked packet and falls with each tick of its timer, so it
 * rests where marks and ticks balance. Marks come in proportion to a sender's rate and ticks do
 * not: senders with equal timers therefore settle at equal rates, and no sender can be held below
 * one marked packet for each tick. That sets the timer: long enough for the hot link to mark a
 * packet of every sender, and no longer, since it is also the pace of recovery. */
#include "congestion/settings.h"

#include "fabric/port_tables.h"
#include "policy/arbiter.h"

#include <math.h>

enum {
	LEAST_FAN_IN = 8,
	CURVE_POINTS = 5,
	LOGGED_INDEX = 16,		  /* where a flow is down to about half its rate */
	LEAST_TIMER_SENDERS = 32,	  /* a shorter timer would outrun the notices */
	FINEST_STEP = 1 << CCT_SHIFT_MAX, /* delays go in eighths */
};

/* Ticks are this much rarer than the marks that a sender can get, so that indices rise fast. */
#define TIMER_MARGIN 2.5
/* The table's end is this far below a fair share at the worst fan-in, so that queues drain. */
#define TABLE_MARGIN 1.25

struct profile {
	uint8_t threshold;
	/* Every mark that is made before the first one takes effect slows a sender too much, so
	 * marks are spaced by time, and faster links mark fewer of their packets. */
	unsigned mark_spacing_ns;
	unsigned most_senders; /* that the timer is made for, unless the operator gives a fan-in */
};

static const struct profile profiles[] = {
	[PROFILE_BALANCED] = { 8, 240, 64 },
	[PROFILE_GENTLE] = { 6, 480, 32 },
	[PROFILE_FIRM] = { 10, 240, 256 },
};

/* The shape of a derived table: from one point to the next, each step is the same factor. A few
 * senders need fine steps, since each of them moves much of the load; the first are finer than an
 * entry can express, so they repeat. Many senders need few steps, since each takes a mark
 * of the one hot link. The last point's slowdown is the worst fan-in's. */
struct curve_point {
	double index, slowdown;
};

static const struct curve_point fine_curve[CURVE_POINTS] = {
	{ 0, 1 }, { 18, 2 }, { 60, 8 }, { 100, 80 }, { 127 },
};
/* For adapters that hold one block. */
static const struct curve_point coarse_curve[CURVE_POINTS] = {
	{ 0, 1 }, { 8, 2 }, { 32, 8 }, { 60, 80 }, { 63 },
};

static unsigned power_of_two_from(unsigned least, unsigned value)
{
	while (least < value)
		least *= 2;
	return least;
}

/* Takes counts by value, and gives the value in the middle. */
static uint64_t median(const struct map *counts, uint32_t total)
{
	uint64_t best = UINT64_MAX;

	MAP_FOREACH (candidate, counts) {
		uint32_t at_most = 0;

		MAP_FOREACH (other, counts)
			at_most += other->key <= candidate->key ? other->value : 0;
		if (2 * at_most > total)
			best = MIN(best, candidate->key);
	}
	return best;
}

uint32_t cc_port_mbps(const struct port *port)
{
	uint32_t mbps = link_data_mbps(port->rate);

	return mbps ? mbps : link_data_mbps((struct link_rate){ 4, SPEED_EDR });
}

struct cc_plan cc_plan_of(const struct congestion_policy *policy, const struct fabric *fabric)
{
	SCRATCH_MAP(kinds);
	uint32_t hosts = 0;

	VEC_FOREACH (port, &fabric->ports) {
		if (!port_is_host(fabric, port) || node_is_aggregation(port_node(fabric, port)))
			continue;
		map_count(&kinds, (uint64_t)cc_port_mbps(port) << 8 | port->mtu);
		hosts++;
	}

	uint64_t usual = hosts ? median(&kinds, hosts) : 0;
	uint8_t mtu = usual & UINT8_MAX;
	struct cc_scale scale = {
		.fan_in = policy->fan_in
				  ? policy->fan_in
				  : power_of_two_from(LEAST_FAN_IN, MIN(hosts, CC_MAX_FAN_IN)),
		.mbps = hosts ? usual >> 8 : cc_port_mbps(&(struct port){ 0 }),
		.packet_bytes = mtu_bytes(mtu >= MTU_256 && mtu <= MTU_4096 ? mtu : MTU_4096),
	};

	return (struct cc_plan){ policy, fabric, scale };
}

static bool selects(const struct cc_plan *plan, const struct host_set *hosts,
		    const struct port *port)
{
	return !hosts->count || host_set_contains(hosts, plan->fabric, port);
}

bool cc_takes_part(const struct cc_plan *plan, const struct port *port)
{
	return port_node(plan->fabric, port)->type == NODE_CA &&
	       selects(plan, &plan->policy->hosts, port);
}

static void take(struct optional *value, struct optional other)
{
	if (other.given)
		*value = other;
}

static struct optional given(unsigned value)
{
	return (struct optional){ true, value };
}

static double packet_nanoseconds(const struct cc_plan *plan)
{
	return (plan->scale.packet_bytes + PACKET_OVERHEAD_BYTES) * 8e3 / plan->scale.mbps;
}

static struct cc_switch_policy switch_policy(const struct cc_plan *plan)
{
	struct cc_switch_policy wanted = plan->policy->switches;

	if (plan->policy->profile == PROFILE_MANUAL)
		return wanted;

	const struct profile *profile = &profiles[plan->policy->profile];

	if (!wanted.threshold.given)
		wanted.threshold = given(profile->threshold);
	if (!wanted.marking_rate.given)
		wanted.marking_rate =
			given((unsigned)(profile->mark_spacing_ns / packet_nanoseconds(plan)));
	/* A host that takes packets in too slowly withholds credits, which makes the port before it
	 * look like a victim. It is the root all the same. */
	if (!wanted.victim_ports.kind)
		wanted.victim_ports.kind = CC_PORTS_HOST_FACING;
	return wanted;
}

static void fill_mask(const struct fabric *fabric, const struct node *node,
		      const struct cc_ports *ports, uint8_t *mask)
{
	memcpy(mask, ports->mask, CC_PORT_MASK_BYTES);
	if (ports->kind != CC_PORTS_HOST_FACING)
		return;
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX && port_peer_switch(fabric, port) == NO_INDEX)
			cc_mask_add(mask, port->number);
}

void cc_plan_switch(const struct cc_plan *plan, const struct node *node,
		    uint8_t setting[CC_SWITCH_BYTES])
{
	struct cc_switch_policy wanted = switch_policy(plan);
	bool starves = wanted.starvation_threshold.given || wanted.starvation_delay.given;

	memset(setting, 0, CC_SWITCH_BYTES);
	put_be32(setting + CC_SWITCH_CONTROL,
		 (wanted.victim_ports.kind ? CC_SETS_VICTIM_MASK : 0) |
			 (wanted.starved_ports.kind ? CC_SETS_CREDIT_MASK : 0) |
			 (wanted.threshold.given || wanted.packet_size.given ? CC_SETS_THRESHOLD
									     : 0) |
			 (starves ? CC_SETS_STARVATION : 0) |
			 (wanted.marking_rate.given ? CC_SETS_MARKING_RATE : 0));
	fill_mask(plan->fabric, node, &wanted.victim_ports, setting + CC_SWITCH_VICTIM_MASK);
	fill_mask(plan->fabric, node, &wanted.starved_ports, setting + CC_SWITCH_CREDIT_MASK);
	setting[CC_SWITCH_THRESHOLD] = wanted.threshold.value << 4;
	setting[CC_SWITCH_PACKET_SIZE] = wanted.packet_size.value;
	setting[CC_SWITCH_STARVATION_THRESHOLD] = wanted.starvation_threshold.value << 4;
	put_be16(setting + CC_SWITCH_RETURN_DELAY, wanted.starvation_delay.value);
	put_be16(setting + CC_SWITCH_MARKING_RATE, wanted.marking_rate.value);
}

unsigned cc_derived_timer(const struct cc_plan *plan)
{
	if (plan->policy->profile == PROFILE_MANUAL)
		return 0;

	const struct profile *profile = &profiles[plan->policy->profile];
	unsigned senders = plan->policy->fan_in ? plan->policy->fan_in
						: MIN(plan->scale.fan_in, profile->most_senders);
	double marks_ns = MAX(senders, LEAST_TIMER_SENDERS) * packet_nanoseconds(plan) *
			  (switch_policy(plan).marking_rate.value + 1);

	return (unsigned)fmin(ceil(TIMER_MARGIN * marks_ns / CC_TIMER_NANOSECONDS), UINT16_MAX);
}

/* The entry for a delay in eighths, as finely as the multiplier's 14 bits allow. */
static uint16_t entry_for(unsigned eighths)
{
	unsigned shift = CCT_SHIFT_MAX;

	for (; shift && eighths > CCT_MULTIPLIER_MAX; shift--)
		eighths /= 2;
	return cct_entry(shift, MIN(eighths, CCT_MULTIPLIER_MAX));
}

/* Fills in the curve as far as `goal`, and returns the number of its points. */
static unsigned cut_curve(const struct curve_point *curve, double goal, struct curve_point *points)
{
	unsigned last = 1;

	memcpy(points, curve, CURVE_POINTS * sizeof(*curve));
	while (last + 1 < CURVE_POINTS && curve[last].slowdown < goal)
		last++;
	if (curve[last].slowdown) {
		const struct curve_point *from = &curve[last - 1], *to = &curve[last];

		points[last].index = from->index + (to->index - from->index) *
							   log(goal / from->slowdown) /
							   log(to->slowdown / from->slowdown);
	}
	points[last].slowdown = goal;
	return last + 1;
}

static void derive_table(const struct cc_plan *plan, const struct port *port, unsigned room,
			 struct cc_sender *sender)
{
	struct curve_point points[CURVE_POINTS];
	double faster = fmax(1, (double)cc_port_mbps(port) / plan->scale.mbps);
	unsigned count = cut_curve(room > CCT_BLOCK ? fine_curve : coarse_curve,
				   TABLE_MARGIN * plan->scale.fan_in * faster, points);
	const struct curve_point *from = points, *last = &points[count - 1];

	sender->entries = MIN(room, MAX(CCT_BLOCK, (unsigned)last->index + 1));
	for (unsigned i = 1; i < sender->entries; i++) {
		double index = last->index * i / (sender->entries - 1);

		while (from + 1 < last && from[1].index < index)
			from++;

		double along = (index - from->index) / (from[1].index - from->index);
		double slowdown = from->slowdown * pow(from[1].slowdown / from->slowdown, along);

		sender->table[i] = entry_for(lround((slowdown - 1) * FINEST_STEP));
	}
}

static void lay_over(const struct cc_sender_policy *layer, struct cc_sender_policy *levels,
		     struct cc_sender_policy *whole)
{
	take(&whole->per_sl, layer->per_sl);
	if (layer->table.count)
		whole->table = layer->table;
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		if (layer->other_levels >> sl & 1)
			continue;
		take(&levels[sl].enabled, layer->enabled);
		take(&levels[sl].timer, layer->timer);
		take(&levels[sl].increase, layer->increase);
		take(&levels[sl].trigger_threshold, layer->trigger_threshold);
		take(&levels[sl].minimum_index, layer->minimum_index);
	}
}

/* Starts from what the profile gives, and lays the operator's settings over it. */
static void resolve_levels(const struct cc_plan *plan, const struct port *port,
			   struct cc_sender_policy *levels, struct cc_sender_policy *whole)
{
	const struct congestion_policy *policy = plan->policy;

	if (policy->profile != PROFILE_MANUAL)
		lay_over(&(struct cc_sender_policy){ .timer = given(cc_derived_timer(plan)),
						     .increase = given(1),
						     .trigger_threshold = given(LOGGED_INDEX) },
			 levels, whole);
	lay_over(&policy->senders, levels, whole);
	VEC_FOREACH (override, &policy->overrides)
		if (selects(plan, &override->hosts, port))
			lay_over(override, levels, whole);
}

/* An SL that is switched off is written too, with zeros: left out, it would keep what it had. */
static void write_levels(const struct cc_sender_policy *levels, uint8_t *setting)
{
	unsigned written = 0;

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		const struct cc_sender_policy *level = &levels[sl];
		uint8_t *entry = setting + cc_entry_offset(sl);

		if (level->enabled.given || level->timer.given || level->increase.given ||
		    level->trigger_threshold.given || level->minimum_index.given)
			written |= 1 << sl;
		if (level->enabled.given && !level->enabled.value)
			continue;
		put_be16(entry + CC_ENTRY_TIMER, level->timer.value);
		entry[CC_ENTRY_INCREASE] = level->increase.value;
		entry[CC_ENTRY_TRIGGER] = level->trigger_threshold.value;
		entry[CC_ENTRY_MINIMUM] = level->minimum_index.value;
	}
	put_be16(setting + CC_SENDER_LEVELS, written);
}

bool cc_plan_sender(const struct cc_plan *plan, const struct port *port, unsigned table_blocks,
		    struct cc_sender *sender, struct error *error)
{
	struct cc_sender_policy levels[SERVICE_LEVELS] = { 0 }, whole = { 0 };

	resolve_levels(plan, port, levels, &whole);
	*sender = (struct cc_sender){ .entries = 1 };
	put_be16(sender->setting + CC_SENDER_PORT_CONTROL, whole.per_sl.value);
	write_levels(levels, sender->setting);

	if (whole.table.count > table_blocks * CCT_BLOCK)
		return FAIL(error, "the table at line %u has %u entries, and the adapter holds %u",
			    whole.table.line, whole.table.count, table_blocks * CCT_BLOCK);
	if (whole.table.count) {
		sender->entries = whole.table.count;
		memcpy(sender->table, whole.table.entries, whole.table.count * sizeof(uint16_t));
	} else if (plan->policy->profile != PROFILE_MANUAL) {
		derive_table(plan, port, table_blocks * CCT_BLOCK, sender);
	}
	return true;
}
