/* A packet-level model of a subnet, for trying congestion control without hardware.
 *
 * Packets follow the subnet's own forwarding, SL2VL and arbitration tables. Each input has a
 * buffer for each VL, guarded by credits; an output serves its inputs in turn. Packets for a
 * congested port thus fill the buffers behind them and block whatever else needs those. Switches
 * mark, receivers answer each mark with a packet, and senders move through their tables, all as
 * the attributes of congestion/settings.h say. A run is a pure function of its input. */
#pragma once

#include "congestion/settings.h"
#include "fabric/subnet.h"

typedef int64_t picos_t;

#define NANOSECONDS ((picos_t)1000)
#define MICROSECONDS (1000 * NANOSECONDS)

enum { MODEL_SAMPLES = 100, MODEL_USUAL_BUFFER_BYTES = 64 * 1024 };

enum flow_role { FLOW_MAIN, FLOW_VICTIM, FLOW_ROLES };

/* One queue pair that always has data, or that offers a steady part of its link. */
struct flow {
	uint32_t source, destination; /* host ports */
	enum flow_role role;
	uint8_t sl;
	double load;	     /* from 0 to 1; 0 stands for 1 */
	picos_t start, stop; /* a stop of 0 is never */
};

typedef VEC(struct flow) flow_vec;

struct model_options {
	picos_t duration;
	unsigned buffer_bytes; /* of each VL at each input */
	unsigned table_blocks; /* that each adapter holds */
	uint64_t seed;
	void (*progress)(void *context, double fraction); /* may be NULL */
	void *progress_context;
};

/* Rates are in Gb/s and count headers, so that a busy link shows its data rate. */
struct model_result {
	double *flow_gbps; /* for each flow, over the second half of the run; the caller frees it */
	double role_gbps[FLOW_ROLES][MODEL_SAMPLES]; /* totals over time */
	uint64_t marked;
	/* Each is counted by itself, so that they can be checked against one another. */
	uint64_t sent, delivered, under_way, out_of_order;
};

/* Without a plan, congestion control is off. Fails if a flow has no path there and back, or if an
 * adapter's table is too small for the policy's. */
bool model_run(const struct subnet *subnet, const struct cc_plan *plan, const flow_vec *flows,
	       const struct model_options *options, struct model_result *result,
	       struct error *error);
