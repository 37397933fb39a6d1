/* Reads every port's counters, pass after pass, at the engine's lowest priority. While the manager
 * has better things to do it asks one node at a time, with pauses. Loop thread only. */
#pragma once

#include "mad/engine.h"
#include "perf/survey.h"

struct poller_listener {
	bool (*should_yield)(void *context);
	/* A pass, or the reading of a single node, has ended. */
	void (*has_read)(void *context);
	/* A node has not answered. */
	void (*missed)(void *context, const struct fabric *fabric, const struct node *node);
	/* Error counters of a port have risen. `last_read_at` is 0 for its first reading. */
	void (*rose)(void *context, uint64_t guid, unsigned port, const struct rises *rises,
		     usec_t last_read_at);
	/* May fill in the fresh counters of a node that is new to the poller. */
	void (*recall)(void *context, uint64_t guid, struct node_counters *counters);
	void *context;
};

struct poller_settings {
	bool enabled, clears;
	usec_t interval;
};

struct poller_totals {
	uint64_t passes;
	usec_t last_duration;
	usec_t ended_at, rest; /* of the last pass; 0 if there was none since it was enabled */
};

typedef void poller_done_fn(void *context);

/* It is disabled at first. */
struct poller *poller_create(struct mad_engine *engine, struct clock *clock,
			     const struct poller_listener *listener);
void poller_destroy(struct poller *poller);
/* Disabling it ends whatever is being read, and forgets all counters: another manager will know
 * better. */
void poller_configure(struct poller *poller, const struct poller_settings *settings);
/* Whom to ask, and at which LIDs. Retains it, unless it is NULL. Nodes that are new are read right
 * away. */
void poller_set_subnet(struct poller *poller, struct subnet *subnet);
/* Reads one node ahead of its turn. `done`, unless NULL, is called later, whatever came of it. */
void poller_read_node(struct poller *poller, uint64_t guid, poller_done_fn *done, void *context);
/* The same with every counter that it has, and perhaps clearing those that are nearly full. */
void poller_examine_node(struct poller *poller, uint64_t guid, bool clears, poller_done_fn *done,
			 void *context);
/* Counts that the manager saw the port's link go down. */
void poller_note_down(struct poller *poller, uint64_t guid, unsigned port);
/* Forgets a port's errors of the last hour, as those of a cable that has been changed. */
void poller_forgive(struct poller *poller, uint64_t guid, unsigned port);
/* Valid until control returns to the loop. NULL if it has never been read. */
const struct port_counters *poller_port(const struct poller *poller, uint64_t guid, unsigned port);
/* Visits up to `most` nodes whose error counters have changed since they were last visited, and
 * returns whether that was all. */
bool poller_each_unstored(struct poller *poller, unsigned most,
			  void (*visit)(void *context, uint64_t guid,
					const struct node_counters *counters),
			  void *context);

const struct poller_totals *poller_totals(const struct poller *poller);
/* The counters as they are now, beside the subnet. The caller destroys it, on any thread. */
struct survey *poller_survey(const struct poller *poller, struct subnet *subnet,
			     const struct health_limits *limits);
