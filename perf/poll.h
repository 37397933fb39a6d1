/* Reading the counters of one node, one MAD at a time.
 *
 * An agent is first asked what it can do. Current ones give every counter of a port, 64 bits wide,
 * in one MAD. Older ones take two, but a switch can also sum the errors of all its ports: while
 * that sum stands still, the second MAD is spared. The counters of error correction take one more,
 * so only some polls read them. */
#pragma once

#include "fabric/subnet.h"
#include "mad/engine.h"
#include "perf/counters.h"

enum agent_ability {
	AGENT_KNOWN = 1 << 0,
	AGENT_SUMS_PORTS = 1 << 1,
	AGENT_COUNTS_WAIT = 1 << 2,
	AGENT_WIDE_TRAFFIC = 1 << 3,
	AGENT_WIDE_ERRORS = 1 << 4,
	AGENT_LACKS_FEC = 1 << 5,
};

/* A node's performance agent, and what it has told. */
struct perf_agent {
	uint64_t guid;
	struct node_counters *counters;
	uint32_t epoch; /* of its node, when `abilities` were asked for */
	uint8_t abilities;
	uint8_t failures; /* in a row */
	uint8_t passes_to_skip;
	uint8_t fec_silences, fec_turns_to_skip; /* the first in a row */
	bool being_polled;
	bool unstored; /* its error counters have changed since they were last stored */
	unsigned polls;
	uint64_t sum_digest; /* of its ports' summed errors, when all were last read; or 0 */
	usec_t polled_at;
};

struct poll {
	struct mad_engine *engine;
	struct clock *clock;
	struct subnet *subnet;
	const struct node *node;
	struct perf_agent *agent;
	bool clears, is_thorough;
	void (*rose)(struct poll *poll, const struct rises *rises, usec_t last_read_at);
	void (*done)(struct poll *poll); /* later, never within poll_start */

	/* Its own. */
	const struct port *port;
	struct reading reading;
	uint64_t sum_digest;
	bool sum_is_zero, failed, reads_fec;
};

/* Whether the node has a port that can be asked. */
bool poll_is_possible(const struct fabric *fabric, const struct node *node);
/* Whether one of those has never been read. */
bool poll_is_owed(const struct fabric *fabric, const struct node *node,
		  const struct node_counters *counters);
/* End it early with mad_cancel(engine, poll). */
void poll_start(struct poll *poll);
/* For changing them. */
struct port_counters *perf_agent_port(struct perf_agent *agent, unsigned number);
