/* Keeps the inventory (perf/census.h) in the records, and retires hardware from it. The master and
 * an observer write it. A standby gets it from its master. */
#pragma once

#include "manager/maintenance/cables.h"
#include "manager/maintenance/signature.h"
#include "perf/census.h"

/* It covers what was missing by then, so hardware that comes back is missed again if it goes. */
struct retirement {
	struct spot spot;
	struct signature by;
};

extern const struct section retired_section;
extern const struct feature inventory_feature;
extern const struct change_type retire_change;

/* Taking a census has three steps: on the loop, on a worker, and on the loop again. */
struct stocktaking *stocktaking_begin(struct manager *manager);
/* For the caller to release. */
struct census *stocktaking_run(struct stocktaking *taking, struct subnet *subnet, usec_t wall);
void stocktaking_end(struct stocktaking *taking);

/* Whether what this manager finds is its to record. */
static inline bool manager_judges_health(const struct manager *manager)
{
	return manager->role == ROLE_MASTER || manager->role == ROLE_OBSERVER;
}
