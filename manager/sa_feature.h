/* The SA within a manager, for the features beside it. */
#pragma once

#include "manager/feature.h"
#include "sa/sa.h"

/* NULL unless the manager is master and has published a plan. */
struct sa *manager_sa(const struct manager *manager);

/* Where SMInfoRecords come from: `list` appends the SMInfo of every known manager, this one too. */
void manager_sa_list_managers_with(struct manager *manager,
				   void (*list)(void *context, sm_info_vec *managers),
				   void *context);
