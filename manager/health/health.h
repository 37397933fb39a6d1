/* What the health feature offers to the daemon's reports. */
#pragma once

#include "manager/core/feature.h"
#include "perf/assessment.h"
#include "perf/poller.h"

extern const struct feature health_feature;

/* The published subnet with its counters, for the caller to destroy. NULL before there is one. */
struct survey *health_survey(struct manager *manager);
struct poller *health_poller(struct manager *manager);
/* The latest, valid until control returns to the loop; or NULL. */
const struct assessment *health_assessment(struct manager *manager);
/* Of the missing node that had this name, description or GUID; valid as long. */
bool health_find_missing(struct manager *manager, const char *text, struct absence *absence);
/* Whether this manager is one that judges the fabric, and has done so. */
bool health_is_judged_here(struct manager *manager, struct error *error);
/* Whether the latest assessment rests on a whole pass over the counters, if those are read. */
bool health_is_complete(struct manager *manager);

/* The fabric as it is now beside what should be there: taken on the loop once health is judged
 * here, completed on a worker, and freed on either. */
struct health_view {
	struct survey *survey;
	struct census *census;
	usec_t forget_after;
};

struct health_view health_view_take(struct manager *manager);
void health_view_complete(struct health_view *view);
void health_view_free(struct health_view *view);

/* Assessments are counted as they end. The first returns the count with the one that it asks for.
 */
uint64_t health_assess_soon(struct manager *manager);
uint64_t health_assessments(struct manager *manager);
/* A node has left the inventory. */
void health_forget_node(struct manager *manager, uint64_t guid);

/* For whoever keeps the history of counters. */
struct health_listener {
	/* `since` is from 1970: when they were last known not to have. */
	void (*rose)(void *context, uint64_t guid, unsigned port, const struct rises *rises,
		     usec_t since);
	void (*assessed)(void *context);
	void *context;
};

void health_set_listener(struct manager *manager, struct health_listener listener);
