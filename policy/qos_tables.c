#include "policy/qos_tables.h"

#include "policy/qos_weights.h"

/* Priority yields one packet in a megabyte. Without that, a flood could keep the subnet
 * administrator's answers waiting until switches discard them. */
enum { PRIORITY_LIMIT = HIGH_LIMIT_NONE - 1 };

/* The classes that travel on one VL. */
struct lane {
	uint16_t levels; /* bit n is SL n */
	bool priority;
	double share;
};

struct lanes {
	struct lane items[SERVICE_LEVELS]; /* by VL */
	unsigned count;
};

/* The vendor's release notes list both faults for these. */
static bool has_faulty_arbiter(const struct node *node)
{
	return node->vendor_id == VENDOR_MELLANOX &&
	       (node->device_id == DEVICE_SWITCH_IB || node->device_id == DEVICE_SWITCH_IB_2 ||
		node->device_id == DEVICE_QUANTUM_2);
}

bool qos_shape_of(const struct fabric *fabric, const struct port *port, struct qos_shape *shape)
{
	const struct node *node = port_node(fabric, port);
	enum qos_port_kind kind = node->type == NODE_CA	      ? QOS_HOST
				  : node->type == NODE_ROUTER ? QOS_ROUTER
				  : port->number	      ? QOS_SWITCH
							      : QOS_SWITCH_PORT0;

	*shape = (struct qos_shape){
		.kind = kind,
		.vls = vl_count(port->vls),
		.high_entries = MIN(port->vlarb_high_cap, VLARB_ENTRIES),
		.low_entries = MIN(port->vlarb_low_cap, VLARB_ENTRIES),
		.mtu = port->mtu >= MTU_256 && port->mtu <= MTU_4096 ? port->mtu : MTU_4096,
		.only_low = has_faulty_arbiter(node),
	};
	if (kind == QOS_SWITCH_PORT0)
		return fabric->switches.items[node->switch_index].enhanced_port0;
	return port->peer != NO_INDEX;
}

const char *qos_port_kind_name(enum qos_port_kind kind)
{
	static const char *const names[] = { "host", "switch", "switch-port-0", "router" };

	return names[kind];
}

static struct lanes lane_for_each_level(const struct qos_policy *qos)
{
	struct lanes lanes = { 0 };

	for (const struct qos_class *class = qos->classes; class < qos->classes + qos->class_count;
	     class ++) {
		struct lane *lane = lanes.items;

		while (lane->levels && lane->levels != 1 << class->sl)
			lane++;
		lanes.count += !lane->levels;
		lane->levels = 1 << class->sl;
		lane->priority |= class->priority;
		lane->share += class->share;
	}
	return lanes;
}

static unsigned count_lanes(const struct lanes *lanes, bool priority)
{
	unsigned count = 0;

	for (unsigned i = 0; i < lanes->count; i++)
		count += lanes->items[i].priority == priority;
	return count;
}

/* Of equals it takes the last, so that the first classes of the file stay apart longest. */
static unsigned smallest_lane(const struct lanes *lanes, bool priority, unsigned except)
{
	unsigned best = NO_INDEX;

	for (unsigned i = 0; i < lanes->count; i++)
		if (i != except && lanes->items[i].priority == priority &&
		    (best == NO_INDEX || lanes->items[i].share <= lanes->items[best].share))
			best = i;
	return best;
}

static void merge_two(struct lanes *lanes, bool priority)
{
	unsigned a = smallest_lane(lanes, priority, NO_INDEX);
	unsigned b = smallest_lane(lanes, priority, a);
	struct lane *kept = &lanes->items[MIN(a, b)], *gone = &lanes->items[MAX(a, b)];

	kept->levels |= gone->levels;
	kept->share += gone->share;
	lanes->count--;
	memmove(gone, gone + 1, (lanes->items + lanes->count - gone) * sizeof(*gone));
}

static void fit_lanes(struct lanes *lanes, struct qos_shape shape)
{
	if (shape.vls == 1 || !shape.high_entries)
		for (unsigned i = 0; i < lanes->count; i++)
			lanes->items[i].priority = false;
	while (count_lanes(lanes, true) > 1 &&
	       (lanes->count > shape.vls || count_lanes(lanes, true) > shape.high_entries))
		merge_two(lanes, true);
	while (count_lanes(lanes, false) > 1 &&
	       (lanes->count > shape.vls || count_lanes(lanes, false) > shape.low_entries))
		merge_two(lanes, false);
}

/* How many entries of the low table stand in for the high one: up to half, and at least one. */
static unsigned entries_for_priority(const struct lanes *lanes, struct qos_shape shape)
{
	int spare = shape.low_entries - (int)MIN(count_lanes(lanes, false), shape.vls - 1u);

	return count_lanes(lanes, true) ? MIN(MAX(spare, 1), shape.low_entries / 2) : 0;
}

/* Spreads the high table's VLs among the low table's entries, so that none waits for more than one
 * of those, as far as there is room. */
static void weave_in_priority(struct qos_table *table, unsigned high, unsigned entries)
{
	struct vlarb_entry shared[VLARB_ENTRIES];
	unsigned count = 0;

	memcpy(shared, table->low, sizeof(shared));
	while (count < entries && shared[count].weight)
		count++;
	for (unsigned i = 0, taken = 0; i < entries; i++)
		table->low[i] = (i + 1) * count / entries > taken
					? shared[taken++]
					: (struct vlarb_entry){ table->high[(i - taken) % high].vl,
								UINT8_MAX };
}

static void derive_table(const struct qos_policy *qos, struct qos_shape shape,
			 struct qos_table *table)
{
	struct lanes lanes = lane_for_each_level(qos);
	unsigned high = 0, all_low = shape.low_entries;

	if (shape.only_low) {
		shape.high_entries = entries_for_priority(&lanes, shape);
		shape.low_entries -= shape.high_entries;
	}

	struct weight_request low = { .entries = shape.low_entries,
				      .mtu_bytes = mtu_bytes(shape.mtu) };

	/* VL 0 stays the default class's, and takes the SLs that no class uses. */
	fit_lanes(&lanes, shape);
	for (unsigned vl = 0; vl < lanes.count; vl++) {
		for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
			if (lanes.items[vl].levels >> sl & 1)
				table->sl_to_vl[sl] = vl;
		if (lanes.items[vl].priority) {
			table->high[high++] =
				(struct vlarb_entry){ vl, mtu_bytes(MTU_4096) / CREDIT_BYTES };
		} else {
			low.lanes |= 1 << vl;
			low.shares[vl] = lanes.items[vl].share;
		}
	}
	low.fills = shape.only_low && !high;
	low.entries = low.fills ? all_low : low.entries;
	qos_weigh(&low, table->low);
	table->high_limit = high && !shape.only_low ? PRIORITY_LIMIT : 0;
	if (shape.only_low && high)
		weave_in_priority(table, high, all_low);
	/* Its high table must be empty, so it names a VL that carries nothing, if there is one. */
	for (unsigned i = 0; shape.only_low && i < VLARB_ENTRIES; i++)
		table->high[i] =
			(struct vlarb_entry){ lanes.count < shape.vls ? shape.vls - 1 : 0 };
}

/* VLs that the port lacks wrap round, as they do under OpenSM. */
static uint8_t wrap_vl(uint8_t vl, struct qos_shape shape)
{
	return vl == VL_DROP ? vl : vl % shape.vls;
}

static void fit_literal(const struct qos_table *literal, struct qos_shape shape,
			struct qos_table *table)
{
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		table->sl_to_vl[sl] = wrap_vl(literal->sl_to_vl[sl], shape);
	for (unsigned i = 0; i < shape.high_entries; i++)
		table->high[i] = (struct vlarb_entry){ wrap_vl(literal->high[i].vl, shape),
						       literal->high[i].weight };
	for (unsigned i = 0; i < shape.low_entries; i++)
		table->low[i] = (struct vlarb_entry){ wrap_vl(literal->low[i].vl, shape),
						      literal->low[i].weight };
	table->high_limit = literal->high_limit;
}

void qos_build_table(const struct qos_policy *qos, struct qos_shape shape, struct qos_table *table)
{
	memset(table, 0, sizeof(*table));
	if (qos->literal)
		fit_literal(&qos->literal[shape.kind], shape, table);
	else
		derive_table(qos, shape, table);
}

static void measure(const struct qos_table *table, struct qos_shape shape, unsigned busy,
		    unsigned credits, double *shares)
{
	if (shape.vls > 1) {
		arbiter_shares(table, busy, credits, shares);
		return;
	}
	shares[0] = 100; /* one VL needs no arbiter, and its tables count for nothing */
}

void qos_measure_table(const struct qos_policy *qos, struct qos_shape shape,
		       const struct qos_table *table, struct qos_outcome *outcomes)
{
	unsigned large = packet_credits(mtu_bytes(shape.mtu)), rivals = 0, measured = 0;
	double with_large[VL_DROP + 1] = { 0 }, with_small[VL_DROP + 1] = { 0 };
	uint16_t levels[VL_DROP + 1] = { 0 };

	for (unsigned i = 0; i < qos->class_count; i++) {
		uint8_t vl = table->sl_to_vl[qos->classes[i].sl];

		levels[vl] |= 1 << qos->classes[i].sl;
		if (!qos->classes[i].priority && vl != VL_DROP)
			rivals |= 1 << vl;
	}
	for (unsigned i = 0; i < qos->class_count; i++) {
		uint8_t vl = table->sl_to_vl[qos->classes[i].sl];
		unsigned busy = vl == VL_DROP ? rivals : rivals | 1 << vl;

		if (busy != measured) {
			measure(table, shape, busy, large, with_large);
			measure(table, shape, busy, 1, with_small);
			measured = busy;
		}
		outcomes[i] = (struct qos_outcome){
			.vl = vl,
			.shares_vl = levels[vl] != 1 << qos->classes[i].sl,
			.large_packets = with_large[vl],
			.small_packets = with_small[vl],
		};
	}
}
