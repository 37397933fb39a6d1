/* What is remembered of a port's counters. The hardware's are narrow, stick at their maximum and
 * can be cleared by anyone. Totals here start from the first reading and then only rise. */
#pragma once

#include "base/clock.h"

#include <math.h>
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
	/* From PortExtendedSpeedsCounters, over all lanes. */
	FEC_UNCORRECTABLE,
	FEC_CORRECTED,
	COUNTERS,
};

enum counter_mask {
	ERROR_COUNTERS = ((1 << TRANSMIT_WORDS) - 1) | 1 << FEC_UNCORRECTABLE,
	TRAFFIC_COUNTERS = 0xf << TRANSMIT_WORDS,
	PORT_COUNTERS = (1 << FEC_UNCORRECTABLE) - 1,
	FEC_COUNTERS = 3 << FEC_UNCORRECTABLE,
	/* Those that blame this very cable, and not the traffic on it or a fault upstream. */
	PHYSICAL_COUNTERS = 1 << SYMBOL_ERRORS | 1 << LINK_RECOVERIES | 1 << RECEIVE_ERRORS |
			    1 << INTEGRITY_ERRORS | 1 << BUFFER_OVERRUNS | 1 << FEC_UNCORRECTABLE,
	/* Packets that a sound link did not carry. */
	DISCARD_COUNTERS = 1 << TRANSMIT_DISCARDS | 1 << TRANSMIT_CONSTRAINT_ERRORS |
			   1 << RECEIVE_CONSTRAINT_ERRORS,
	/* These rise in a sound fabric too, or for a fault elsewhere. */
	NOISY_COUNTERS = 1 << REMOTE_ERRORS | 1 << RELAY_ERRORS | 1 << VL15_DROPS,
};

enum { WORD_BYTES = 4, HISTORY_SAMPLES = 12, HOUR_BUCKETS = 6 };
#define HOUR (3600 * SECONDS)
#define HOURLY_PERIOD (HOUR / HOUR_BUCKETS)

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
void reading_add_fec(struct reading *reading, const uint8_t *data);
/* The mask of counters that are stuck at their maximum, or are within a quarter of it. */
uint32_t reading_saturated(const struct reading *reading);
uint32_t reading_nearly_full(const struct reading *reading);

/* A count over the last hour, to the nearest ten minutes. A zeroed one is empty. Its times count
 * from 1970, so that it can be stored. */
struct hourly {
	uint32_t buckets[HOUR_BUCKETS];
	uint32_t newest; /* the number of the period that was last added to */
};

void hourly_add(struct hourly *hourly, usec_t now, uint64_t amount);
uint64_t hourly_sum(const struct hourly *hourly, usec_t now);

/* What happened between two readings. A rate is NAN if its counter is stuck, or the port lacks it.
 */
struct sample {
	uint32_t second;	       /* of the clock, at its end */
	float transmit, receive, wait; /* bytes and ticks in a second */
	uint32_t errors;	       /* physical ones */
};

static inline bool sample_tells_load(const struct sample *sample)
{
	return sample->second && !isnan(sample->transmit);
}

static inline bool sample_tells_wait(const struct sample *sample)
{
	return sample->second && !isnan(sample->wait);
}

/* What only a port that has had errors within the hour needs. Times count from 1970. */
struct port_errors {
	struct hourly risen[COUNTERS];
	struct hourly downs_seen; /* by the manager */
	usec_t erred_at;	  /* when a physical counter was last found to have risen */
	usec_t down_at;		  /* when the manager last saw its link go down */
	usec_t inherited_at;
	uint32_t inherited; /* physical errors of unknown age, that a first reading found then */
	bool went_down;	    /* since the last reading */
};

struct port_counters {
	uint64_t totals[COUNTERS], last[COUNTERS];
	usec_t read_at, fec_read_at; /* 0 if never */
	uint32_t known;		     /* a mask: whatever these gain beyond `last` is new */
	uint32_t saturated;	     /* a mask */
	float corrections;	     /* in a second, between the last two readings of FEC */
	struct port_errors *errors;  /* or NULL */
	struct sample history[HISTORY_SAMPLES]; /* the newest first; unused ones are zero */
};

/* What a reading has changed. */
struct rises {
	uint32_t fresh, inherited; /* masks of error counters: with new errors, and with old ones */
	uint64_t amounts[COUNTERS];
};

struct rises port_counters_update(struct port_counters *port, const struct reading *reading,
				  usec_t now, usec_t wall);
uint64_t port_counters_sum(const struct port_counters *port, uint32_t mask);
/* What those counters have gained in the hour before `wall`. */
uint64_t port_counters_recent(const struct port_counters *port, uint32_t mask, usec_t wall);
/* Makes them if need be. */
struct port_errors *port_counters_errors(struct port_counters *port);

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

/* A node's error counters as text, for the caller to free; and back into fresh counters. Unless
 * that text `is_recent`, what they have gained since is of unknown age. */
char *node_counters_text(const struct node_counters *node);
bool node_counters_parse(struct node_counters *node, const char *text, bool is_recent);
