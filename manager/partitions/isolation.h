/* Whether this manager isolates tenants: a partition is in force that is neither shared nor the
 * default one, and the default one is not open to all hosts. The feature keeps
 * manager->isolates_tenants. */
#pragma once

#include "manager/core/feature.h"

/* Comes after partitions_feature, and before the features that read the member. */
extern const struct feature isolation_feature;
