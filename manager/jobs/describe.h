/* Jobs as JSON, for the daemon's reports and for `ibfm plan`. Any thread. */
#pragma once

#include "fabric/subnet.h"
#include "manager/jobs/records.h"

/* {"routes", "reason"}. */
json_t *describe_outcome(enum job_outcome outcome, bool frozen);
/* A warning, which names the first few. Appends to the array, if there is one, up to a limit. */
struct error describe_unknown_hosts(const char *id, const text_list *unknown, json_t *array);
/* {"id", "user", "hostlist", "hosts"} and its times, if it has those. */
json_t *describe_job(const struct job_record *job);

struct job_scene {
	const struct subnet *subnet; /* may be NULL */
	bool has_tables;
	job_record_list jobs;
	const uint8_t *outcomes; /* by job: enum job_outcome */
	bool frozen;
};

/* {"jobs": [...]}, each with its outcome and forecast; and the means of those, by size. */
json_t *describe_jobs(const struct job_scene *scene);
