/* What the operator asked of congestion control. A zeroed policy is silent: nothing is touched.
 * Whatever is not given here is derived from the fabric, in congestion/settings.h. */
#pragma once

#include "policy/qos.h"

enum {
	CCT_BLOCK = 64, /* entries of a Congestion Control Table in one MAD */
	CCT_MAX_ENTRIES = 1024,
	CCT_SHIFT_MAX = 3,
	CCT_MULTIPLIER_MAX = 0x3fff,
	CC_PORT_MASK_BYTES = 32,
	CC_MAX_OVERRIDES = 256,
	CC_MAX_FAN_IN = 2048,
};

enum congestion_profile {
	PROFILE_BALANCED,
	PROFILE_GENTLE,
	PROFILE_FIRM,
	PROFILE_MANUAL, /* derives nothing */
};

/* Entries as on the wire: shift << 14 | multiplier. */
struct cc_table {
	const uint16_t *entries;
	unsigned count; /* 0 if none is given */
	unsigned line;
};

struct cc_ports {
	enum { CC_PORTS_NOT_GIVEN, CC_PORTS_HOST_FACING, CC_PORTS_LISTED } kind;
	uint8_t mask[CC_PORT_MASK_BYTES]; /* as on the wire */
};

struct cc_switch_policy {
	struct optional threshold, packet_size, marking_rate;
	struct cc_ports victim_ports, starved_ports;
	struct optional starvation_threshold, starvation_delay;
};

/* Settings for some senders and service levels. */
struct cc_sender_policy {
	struct host_set hosts; /* empty for all */
	text_list classes;     /* with `sls`: empty for all */
	struct qos_ranges sls;
	uint16_t other_levels; /* worked out from those; bit n: it does not apply to SL n */

	struct optional enabled, increase, trigger_threshold, minimum_index;
	struct optional timer;	/* in units of 1.024 us */
	struct optional per_sl; /* this and the table hold for the whole port */
	struct cc_table table;
};

struct congestion_policy {
	struct optional enabled;
	uint8_t profile;       /* enum congestion_profile */
	struct host_set hosts; /* the senders that take part; empty for all */
	unsigned fan_in;       /* 0 to take it from the fabric */
	struct cc_switch_policy switches;
	struct cc_sender_policy senders;
	POLICY_LIST(struct cc_sender_policy) overrides; /* of several that apply, the later wins */
};

static inline unsigned cct_shift(uint16_t entry)
{
	return entry >> 14;
}

/* The wait after a packet, in units of that packet's time on the wire. */
static inline double cct_delay(uint16_t entry)
{
	return (double)(entry & CCT_MULTIPLIER_MAX) / (1 << cct_shift(entry));
}

static inline uint16_t cct_entry(unsigned shift, unsigned multiplier)
{
	return shift << 14 | multiplier;
}

static inline bool cc_mask_has(const uint8_t *mask, unsigned port)
{
	return mask[CC_PORT_MASK_BYTES - 1 - port / 8] >> (port % 8) & 1;
}

static inline void cc_mask_add(uint8_t *mask, unsigned port)
{
	mask[CC_PORT_MASK_BYTES - 1 - port / 8] |= 1 << (port % 8);
}
