/* Reads every port's counters, pass after pass, at the engine's lowest priority. While the manager
 * has better things to do it asks one node at a time, with pauses. Loop thread only. */
#pragma once

#include "mad/engine.h"
#include "perf/survey.h"

struct poller_listener {
	bool (*should_yield)(void *context);
	/* A pass, or the reading of a single node, has ended. */
	void (*has_read)(void *context);
	void *context;
};

struct poller_settings {
	bool enabled, clears;
	usec_t interval;
};

struct poller_totals {
	uint64_t passes;
	usec_t last_duration;
};

typedef void poller_done_fn(void *context);

/* It is disabled at first. */
struct poller *poller_create(struct mad_engine *engine, struct clock *clock,
			     const struct poller_listener *listener);
void poller_destroy(struct poller *poller);
/* Disabling it ends whatever is being read. */
void poller_configure(struct poller *poller, const struct poller_settings *settings);
/* Whom to ask, and at which LIDs. Retains it. Nodes that are new are read right away. */
void poller_set_subnet(struct poller *poller, struct subnet *subnet);
/* Reads one node ahead of its turn. `done`, unless NULL, is called later, whatever came of it. */
void poller_read_node(struct poller *poller, uint64_t guid, poller_done_fn *done, void *context);
/* Counts that the manager saw the port's link go down. */
void poller_note_down(struct poller *poller, uint64_t guid, unsigned port);

const struct poller_totals *poller_totals(const struct poller *poller);
/* The counters as they are now, beside the subnet. The caller destroys it, on any thread. */
struct survey *poller_survey(const struct poller *poller, struct subnet *subnet,
			     const struct health_limits *limits);
