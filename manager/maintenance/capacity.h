/* What drains leave of the leaves' uplinks. A leaf here is any switch with hosts, and its uplinks
 * are its cables to other switches. Those that were lost since the manager started count towards
 * what it should have, so that switching a drained spine off makes no room for the next. */
#pragma once

#include "manager/commands/change.h"

extern const struct feature capacity_feature;

/* `after` is `before` with more drained. Reports the cost, and refuses a change that leaves a leaf
 * under half of its uplink capacity, unless it is forced. */
bool capacity_allows(struct change *change, const struct fabric *before, const struct fabric *after,
		     const char *place);
