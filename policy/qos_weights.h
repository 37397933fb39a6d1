/* Arbitration weights that give each VL its share, whatever the size of the packets. */
#pragma once

#include "policy/arbiter.h"

/* How far, in points, a real share may be from the wanted one before the operator is told. */
#define QOS_SHARE_TOLERANCE 2.0

struct weight_request {
	double shares[DATA_VLS]; /* percent, by VL; they add up to 100 */
	unsigned lanes;		 /* bit n: VL n takes part, and gets a turn even with no share */
	unsigned entries;	 /* that the port's table holds; at least one for each lane */
	unsigned mtu_bytes;
	bool fills; /* no entry may be left with a weight of 0 */
};

void qos_weigh(const struct weight_request *request, struct vlarb_entry table[VLARB_ENTRIES]);
