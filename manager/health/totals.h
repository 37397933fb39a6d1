/* Keeps the error counters of every node in the records, so that a restart or another master goes
 * on from them: old errors stay old, recent ones stay recent, and those in between are new. */
#pragma once

#include "manager/core/manager.h"
#include "perf/poller.h"

extern const struct section totals_section, totals_time_section;

struct totals {
	struct manager *manager;
	struct poller *poller;
	struct timer next_turn;
	usec_t noted_at;
};

void totals_init(struct totals *totals, struct manager *manager, struct poller *poller);
/* Writes what has changed, a little at a time. */
void totals_store(struct totals *totals);
void totals_recall(const struct totals *totals, uint64_t guid, struct node_counters *counters);
void totals_forget(const struct totals *totals, uint64_t guid);
/* Until when, or a little later, the records are known to have been current. From 1970, or 0. */
usec_t totals_current_at(const struct totals *totals);
