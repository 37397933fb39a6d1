#include "perf/counters.h"

#include "mad/wire/ib.h"

#include <string.h>

/* Rates over less than this say more about the MADs' timing than about the traffic. */
#define SHORTEST_SAMPLE (500 * MILLISECONDS)

enum { MOST_LANES = 12 };

static const struct {
	const char *key;
	uint8_t bits; /* in PortCounters */
	enum MAD_FIELDS basic, extended;
} counters[COUNTERS] = {
	{ "symbol_errors", 16, IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	{ "link_recoveries", 8, IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	{ "link_downs", 8, IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	{ "receive_errors", 16, IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	{ "remote_errors", 16, IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	{ "relay_errors", 16, IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F },
	{ "transmit_discards", 16, IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
	{ "transmit_constraint_errors", 8, IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F },
	{ "receive_constraint_errors", 8, IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F },
	{ "integrity_errors", 4, IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	{ "buffer_overruns", 4, IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	{ "vl15_drops", 16, IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F },
	{ "transmit_words", 32, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F },
	{ "receive_words", 32, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F },
	{ "transmit_packets", 32, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F },
	{ "receive_packets", 32, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F },
	{ "transmit_wait", 32, IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F },
	{ "fec_uncorrectable", 32, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F },
	{ "fec_corrected", 32, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F },
};

const char *counter_name(enum counter counter)
{
	return mad_field_name(counters[counter].basic);
}

const char *counter_key(enum counter counter)
{
	return counters[counter].key;
}

void reading_add_basic(struct reading *reading, const uint8_t *data, uint32_t mask)
{
	FOR_EACH_COUNTER (i, mask)
		reading->values[i] = mad_get_field((void *)data, 0, counters[i].basic);
	reading->present |= mask;
}

void reading_add_extended(struct reading *reading, const uint8_t *data, uint32_t mask)
{
	FOR_EACH_COUNTER (i, mask)
		reading->values[i] = mad_get_field64((void *)data, 0, counters[i].extended);
	reading->present |= mask;
	reading->wide |= mask;
}

/* The attribute has two layouts, and each leaves zero what only the other uses. With Reed-Solomon
 * coding it has the symbols corrected on each lane, and the port's uncorrectable blocks. With any
 * other it has the blocks corrected on each lane in the same place, and then each lane's
 * uncorrectable ones. So no SMP is needed to learn which coding is in use. */
void reading_add_fec(struct reading *reading, const uint8_t *data)
{
	uint64_t corrected = 0,
		 lost = mad_get_field((void *)data, 0, counters[FEC_UNCORRECTABLE].basic);

	for (int lane = 0; lane < MOST_LANES; lane++) {
		corrected +=
			mad_get_field((void *)data, 0, IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F + lane);
		lost += mad_get_field((void *)data, 0, IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F + lane);
	}
	reading->values[FEC_CORRECTED] = corrected;
	reading->values[FEC_UNCORRECTABLE] = lost;
	reading->present |= FEC_COUNTERS;
	reading->wide |= FEC_COUNTERS;
}

static uint64_t narrow_maximum(enum counter counter)
{
	return (UINT64_C(1) << counters[counter].bits) - 1;
}

static uint32_t filled_to(const struct reading *reading, unsigned quarters)
{
	uint32_t mask = 0;

	FOR_EACH_COUNTER (i, reading->present & ~reading->wide)
		mask |= (reading->values[i] >= narrow_maximum(i) * quarters / 4) << i;
	return mask;
}

uint32_t reading_saturated(const struct reading *reading)
{
	return filled_to(reading, 4);
}

uint32_t reading_nearly_full(const struct reading *reading)
{
	return filled_to(reading, 3);
}

static uint32_t period_of(usec_t time)
{
	return time / HOURLY_PERIOD;
}

void hourly_add(struct hourly *hourly, usec_t now, uint64_t amount)
{
	uint32_t period = period_of(now), *bucket = &hourly->buckets[period % HOUR_BUCKETS];

	for (uint32_t age = 0; age < MIN(period - hourly->newest, HOUR_BUCKETS); age++)
		hourly->buckets[(period - age) % HOUR_BUCKETS] = 0;
	hourly->newest = period;
	*bucket += MIN(amount, UINT32_MAX - *bucket);
}

uint64_t hourly_sum(const struct hourly *hourly, usec_t now)
{
	struct hourly current = *hourly;
	uint64_t sum = 0;

	hourly_add(&current, now, 0);
	for (int i = 0; i < HOUR_BUCKETS; i++)
		sum += current.buckets[i];
	return sum;
}

/* A counter that fell was cleared. But some devices let their 32-bit traffic counters wrap, which
 * is the likelier cause for one that was near its end, and not stuck there. */
static uint64_t increase(const struct reading *reading, enum counter counter, uint64_t last)
{
	uint64_t value = reading->values[counter], maximum = narrow_maximum(counter);
	bool can_wrap = (TRAFFIC_COUNTERS & ~reading->wide) >> counter & 1;

	if (value >= last)
		return value - last;
	return can_wrap && last > maximum / 4 * 3 && last < maximum ? maximum - last + 1 + value
								    : value;
}

static uint64_t sum_of(const uint64_t *values, uint32_t mask)
{
	uint64_t sum = 0;

	FOR_EACH_COUNTER (i, mask)
		sum += values[i];
	return sum;
}

/* A counter that got stuck during the sample still tells the least that it rose by. */
static float rate_of(const struct port_counters *port, const uint64_t *increases,
		     enum counter counter, usec_t now)
{
	bool counts = (port->known & ~port->saturated) >> counter & 1;

	return counts || increases[counter]
		       ? (float)increases[counter] * SECONDS / (float)(now - port->read_at)
		       : NAN;
}

static void add_sample(struct port_counters *port, const uint64_t *increases, usec_t now)
{
	memmove(port->history + 1, port->history, sizeof(port->history) - sizeof(*port->history));
	port->history[0] = (struct sample){
		.second = howmany(now, SECONDS),
		.transmit = rate_of(port, increases, TRANSMIT_WORDS, now) * WORD_BYTES,
		.receive = rate_of(port, increases, RECEIVE_WORDS, now) * WORD_BYTES,
		.wait = rate_of(port, increases, TRANSMIT_WAIT, now),
		.errors = MIN(sum_of(increases, PHYSICAL_COUNTERS), UINT32_MAX),
	};
}

struct port_errors *port_counters_errors(struct port_counters *port)
{
	if (!port->errors)
		port->errors = NEW(struct port_errors);
	return port->errors;
}

/* A link that goes down, as when its host restarts, discards what was queued and trains again. */
static uint32_t explained_by_a_down(const struct port_counters *port, const struct rises *rises)
{
	bool went_down =
		(rises->fresh >> LINK_DOWNS & 1) || (port->errors && port->errors->went_down);

	return went_down ? 1 << LINK_RECOVERIES | 1 << TRANSMIT_DISCARDS | 1 << INTEGRITY_ERRORS |
				   1 << FEC_UNCORRECTABLE
			 : 0;
}

static void count_errors(struct port_counters *port, const struct rises *rises, usec_t wall)
{
	uint32_t counted = rises->fresh & ~explained_by_a_down(port, rises);
	uint64_t old = sum_of(rises->amounts, rises->inherited & PHYSICAL_COUNTERS & PORT_COUNTERS);

	FOR_EACH_COUNTER (i, counted)
		hourly_add(&port_counters_errors(port)->risen[i], wall, rises->amounts[i]);
	if (counted & PHYSICAL_COUNTERS)
		port->errors->erred_at = wall;
	if (old) {
		port_counters_errors(port)->inherited = MIN(old, UINT32_MAX);
		port->errors->inherited_at = wall;
	}
	if (!port->errors)
		return;
	port->errors->went_down = false;
	if (!port_counters_recent(port, ERROR_COUNTERS, wall) &&
	    !hourly_sum(&port->errors->downs_seen, wall) &&
	    wall - port->errors->inherited_at >= HOUR) {
		free(port->errors);
		port->errors = NULL;
	}
}

struct rises port_counters_update(struct port_counters *port, const struct reading *reading,
				  usec_t now, usec_t wall)
{
	struct rises rises = { 0 };
	uint32_t risen = 0;

	FOR_EACH_COUNTER (i, reading->present) {
		rises.amounts[i] = increase(reading, i, port->last[i]);
		risen |= (rises.amounts[i] != 0) << i;
		port->totals[i] += rises.amounts[i];
		port->last[i] = reading->values[i];
	}
	rises.fresh = risen & ERROR_COUNTERS & port->known;
	rises.inherited = risen & ERROR_COUNTERS & ~port->known;
	port->known |= reading->present;
	port->saturated = (port->saturated & ~reading->present) | reading_saturated(reading);
	count_errors(port, &rises, wall);
	if (port->read_at && now - port->read_at >= SHORTEST_SAMPLE)
		add_sample(port, rises.amounts, now);
	port->read_at = now;
	if (reading->present & FEC_COUNTERS) {
		if (port->fec_read_at && now - port->fec_read_at >= SHORTEST_SAMPLE)
			port->corrections = (float)rises.amounts[FEC_CORRECTED] * SECONDS /
					    (float)(now - port->fec_read_at);
		port->fec_read_at = now;
	}
	return rises;
}

uint64_t port_counters_recent(const struct port_counters *port, uint32_t mask, usec_t wall)
{
	uint64_t sum = 0;

	FOR_EACH_COUNTER (i, port->errors ? mask : 0)
		sum += hourly_sum(&port->errors->risen[i], wall);
	return sum;
}

uint64_t port_counters_sum(const struct port_counters *port, uint32_t mask)
{
	return sum_of(port->totals, mask);
}

struct node_counters *node_counters_create(uint8_t port_count)
{
	struct node_counters *node = xcalloc(1, sizeof(*node) + port_count * sizeof(*node->ports));

	node->references = 1;
	node->port_count = port_count;
	return node;
}

void node_counters_release(struct node_counters *node)
{
	if (!node || atomic_fetch_sub(&node->references, 1) != 1)
		return;
	for (unsigned i = 0; i < node->port_count; i++)
		free(node->ports[i].errors);
	free(node);
}

struct node_counters *node_counters_unshare(struct node_counters *node)
{
	if (node->references == 1)
		return node;

	struct node_counters *copy = node_counters_create(node->port_count);
	copy->unanswered = node->unanswered;
	memcpy(copy->ports, node->ports, node->port_count * sizeof(*node->ports));
	for (struct port_counters *port = copy->ports; port < copy->ports + copy->port_count;
	     port++)
		if (port->errors)
			port->errors = xmemdup(port->errors, sizeof(*port->errors));
	node_counters_release(node);
	return copy;
}
