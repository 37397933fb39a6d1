/* Jobs: the scheduler says which hosts work together, and their routes follow (routing/jobs). */
#pragma once

#include "manager/commands/change.h"
#include "manager/jobs/records.h"

extern const struct feature jobs_feature;
extern const struct change_type add_job_change, remove_job_change, sync_jobs_change;

serve_fn serve_jobs, serve_job, serve_past_jobs;

/* Of the published fabric, and valid until the next is; NULL if there is none. */
struct roster *jobs_roster(void *state);
