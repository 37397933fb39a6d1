/* What each node's congestion control should be set to: a pure function of policy and fabric.
 * The results are attributes as on the wire. The manager writes them and the model reads them. */
#pragma once

#include "base/error.h"
#include "congestion/wire.h"
#include "fabric/fabric.h"

/* What is assumed of an adapter that cannot be asked: 128 entries. */
enum { CC_USUAL_TABLE_BLOCKS = 2 };

/* The measures of a fabric that settings are derived from. They are coarse on purpose, so that
 * a host that comes, goes or trains badly does not have every other one rewritten. */
struct cc_scale {
	unsigned fan_in;       /* the most senders that can meet at one port, as a power of two */
	uint32_t mbps;	       /* of the median host's link */
	unsigned packet_bytes; /* its MTU */
};

struct cc_plan {
	const struct congestion_policy *policy;
	const struct fabric *fabric;
	struct cc_scale scale;
};

struct cc_sender {
	uint8_t setting[CC_SENDER_BYTES];
	uint16_t table[CCT_MAX_ENTRIES]; /* zero after `entries` */
	unsigned entries;		 /* at least 1 */
};

/* The link's data rate; EDR's if it is not known. */
uint32_t cc_port_mbps(const struct port *port);

/* The plan borrows both. */
struct cc_plan cc_plan_of(const struct congestion_policy *policy, const struct fabric *fabric);

/* In ticks; 0 if the profile derives nothing. */
unsigned cc_derived_timer(const struct cc_plan *plan);
/* Whether a host's port is among those that the policy switches on. */
bool cc_takes_part(const struct cc_plan *plan, const struct port *port);
void cc_plan_switch(const struct cc_plan *plan, const struct node *node,
		    uint8_t setting[CC_SWITCH_BYTES]);
/* Fails if a literal table is larger than the adapter's. */
bool cc_plan_sender(const struct cc_plan *plan, const struct port *port, unsigned table_blocks,
		    struct cc_sender *sender, struct error *error);
