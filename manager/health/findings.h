/* What the manager does with the findings of an assessment. */
#pragma once

#include "manager/core/manager.h"
#include "perf/assessment.h"

/* Those that are news become events. */
void findings_tell(struct manager *manager, const struct assessment *assessment);
/* Drains the links whose errors have just become an error, within the budget. */
void findings_drain(struct manager *manager, const struct assessment *assessment);
void findings_add_problems(const struct assessment *assessment, json_t *status);
