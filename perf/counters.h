/* What is remembered of a port's counters. The hardware's are narrow, stick at their maximum and
 * can be cleared by anyone. Totals here start from the first reading and then only rise. */
#pragma once

#include "base/clock.h"

#include <stdatomic.h>

/* In the order of PortCounters, so that a mask of them is also its CounterSelect. */
enum counter {
	SYMBOL_ERRORS,
	LINK_RECOVERIES,
	LINK_DOWNS,
	RECEIVE_ERRORS,
	REMOTE_ERRORS,
	RELAY_ERRORS,
	TRANSMIT_DISCARDS,
	TRANSMIT_CONSTRAINT_ERRORS,
	RECEIVE_CONSTRAINT_ERRORS,
	INTEGRITY_ERRORS,
	BUFFER_OVERRUNS,
	VL15_DROPS,
	TRANSMIT_WORDS,
	RECEIVE_WORDS,
	TRANSMIT_PACKETS,
	RECEIVE_PACKETS,
	TRANSMIT_WAIT,
	COUNTERS,
};

enum counter_mask {
	ERROR_COUNTERS = (1 << TRANSMIT_WORDS) - 1,
	TRAFFIC_COUNTERS = 0xf << TRANSMIT_WORDS,
	ALL_COUNTERS = (1 << COUNTERS) - 1,
	/* Those that blame this very cable, and not the traffic on it or a fault upstream. */
	PHYSICAL_COUNTERS = 1 << SYMBOL_ERRORS | 1 << LINK_RECOVERIES | 1 << RECEIVE_ERRORS |
			    1 << INTEGRITY_ERRORS | 1 << BUFFER_OVERRUNS,
};

enum { WORD_BYTES = 4, HISTORY_SAMPLES = 12, HOUR_BUCKETS = 6 };
#define HOUR (3600 * SECONDS)

#define FOR_EACH_COUNTER(each, mask)                          \
	for (unsigned(each) = 0; (each) < COUNTERS; (each)++) \
		if ((mask) >> (each)&1)

/* As perfquery prints it, and as JSON has it. */
const char *counter_name(enum counter counter);
const char *counter_key(enum counter counter);

/* One look at a port, from one or two MADs. */
struct reading {
	uint32_t present, wide; /* masks; a wide counter has 64 bits */
	uint64_t values[COUNTERS];
};

/* Each adds the counters in `mask` from the data of its attribute. */
void reading_add_basic(struct reading *reading, const uint8_t *data, uint32_t mask);
void reading_add_extended(struct reading *reading, const uint8_t *data, uint32_t mask);
/* The mask of counters that are stuck at their maximum, or are within a quarter of it. */
uint32_t reading_saturated(const struct reading *reading);
uint32_t reading_nearly_full(const struct reading *reading);

/* A count over the last hour, to the nearest ten minutes. A zeroed one is empty. */
struct hourly {
	uint32_t buckets[HOUR_BUCKETS];
	uint32_t newest; /* the number of the period that was last added to */
};

void hourly_add(struct hourly *hourly, usec_t now, uint64_t amount);
uint64_t hourly_sum(const struct hourly *hourly, usec_t now);

/* What happened between two readings. */
struct sample {
	uint32_t second;	       /* of the clock, at its end */
	float transmit, receive, wait; /* bytes and ticks in a second */
	uint32_t errors;	       /* physical ones */
};

struct port_counters {
	uint64_t totals[COUNTERS], last[COUNTERS];
	usec_t first_read_at, read_at;		 /* 0 if never */
	uint32_t saturated;			 /* a mask */
	uint32_t inherited_errors;		 /* physical ones that the first reading found */
	struct hourly errors;			 /* physical ones since */
	struct hourly downs_counted, downs_seen; /* by the port, and by the manager */
	struct sample history[HISTORY_SAMPLES];	 /* the newest first; unused ones are zero */
};

void port_counters_update(struct port_counters *port, const struct reading *reading, usec_t now);
uint64_t port_counters_sum(const struct port_counters *port, uint32_t mask);

/* Shared with reports by counting references, and copied before a change if it is shared. */
struct node_counters {
	atomic_uint references;
	bool unanswered; /* its agent was silent or refused, when last asked */
	uint8_t port_count;
	struct port_counters ports[]; /* from port 1 */
};

struct node_counters *node_counters_create(uint8_t port_count);
void node_counters_release(struct node_counters *node);
/* Takes over a reference, and returns one that nobody shares. */
struct node_counters *node_counters_unshare(struct node_counters *node);
