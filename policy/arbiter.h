/* A port's two-level VL arbiter, as the specification describes it.
 *
 * Each table is a weighted round robin. An entry may start a packet while any of its weight is
 * left, so large packets overdraw it, and real shares depend on their size. The high table goes
 * first, until it has sent its limit; then the low table gets one packet. */
#pragma once

#include "fabric/port_tables.h"

enum {
	DATA_VLS = 15,
	CREDIT_BYTES = 64,	    /* the unit of weights and of flow control */
	PACKET_OVERHEAD_BYTES = 26, /* local route and transport headers, and both checksums */
	HIGH_LIMIT_NONE = 255,
};

struct arbiter_level {
	const struct vlarb_entry *entries;
	uint8_t count, current;
	int16_t left;	/* of the current entry's weight */
	uint16_t lanes; /* bit n: VL n has some weight here */
};

struct arbiter {
	struct arbiter_level high, low;
	uint8_t high_limit;
	int high_left; /* credits */
};

/* The table must outlive the arbiter. */
void arbiter_init(struct arbiter *arbiter, const struct qos_table *table);
/* Bit n of `ready` says that VL n has a packet and the credits for it, and credits[n] is its size.
 * Returns the VL that sends, or -1 if the tables give none of them a turn. */
int arbiter_grant(struct arbiter *arbiter, unsigned ready, const uint8_t *credits);

/* The percentage of the link that each VL gets while those in `busy` always have a packet. */
void arbiter_shares(const struct qos_table *table, unsigned busy, unsigned packet_credits,
		    double shares[DATA_VLS]);

static inline unsigned packet_credits(unsigned payload_bytes)
{
	return howmany(payload_bytes + PACKET_OVERHEAD_BYTES, CREDIT_BYTES);
}
