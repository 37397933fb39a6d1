/* The SA within a manager, for the features beside it. */
#pragma once

#include "manager/feature.h"
#include "sa/sa.h"

/* NULL unless the manager is master and has published a plan. */
struct sa *manager_sa(const struct manager *manager);
