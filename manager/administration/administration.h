/* The SA within a manager, for the features beside it. */
#pragma once

#include "manager/core/feature.h"
#include "sa/sa.h"

extern const struct feature sa_feature, multicast_feature;

serve_fn serve_groups; /* of the manager */

/* NULL unless the manager is master and has published a plan. */
struct sa *manager_sa(const struct manager *manager);

/* Has the multicast trees follow the published plan, once there is an SA. */
void multicast_follow_plan(const struct manager *manager);
