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
