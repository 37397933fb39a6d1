/* What `ibfm plan` and `ibfm audit` share: making a plan offline, and reporting on tables. */
#pragma once

#include "cli/cli.h"
#include "manager/jobs/records.h"
#include "plan/plan.h"
#include "report/table.h"

/* The policy of --config, or the defaults. Its warnings go into the array. NULL and why. */
struct policy *planning_policy(const struct cli_call *call, json_t *warnings, struct error *error);

/* Plans a copy of the fabric, showing progress if that takes long. With `before`, it changes that
 * plan as a running manager would. `engine` may be NULL. */
struct plan *planning_compute(const struct fabric *fabric, struct policy *policy,
			      const char *engine, const struct plan *before, struct error *error);

/* The same after `before`, while these jobs run. It goes on until their routes are in place. */
struct plan *planning_with_jobs(const struct fabric *fabric, struct policy *policy,
				const char *engine, const struct plan *before,
				const job_record_list *jobs, struct error *error);
/* Adds the members of describe_jobs. */
void planning_add_jobs(json_t *result, const struct plan *plan, const job_record_list *jobs);

/* An object with the counts of hosts and switches. */
json_t *planning_census(const struct fabric *fabric);
/* Adds the members of a score, for the policy's compute hosts in its order. */
void planning_add_score(json_t *result, const struct subnet *subnet, const struct policy *policy);
/* The census, the score, and how the plan came about. */
json_t *planning_report(const struct plan *plan, const struct policy *policy);

/* Prints scores side by side: `columns` is an array of objects, headed by their
 * member `heading`. */
void planning_print_scores(const json_t *columns);
/* A copy of a result with that heading, appended to the array. */
void planning_add_column(json_t *columns, const char *heading, const json_t *result);
void planning_print_candidates(const json_t *result);
void planning_print_busiest(const json_t *result);

int run_plan(struct cli_call *call);
void print_plan(const struct cli_call *call, const json_t *result);
int run_audit(struct cli_call *call);
void print_audit(const struct cli_call *call, const json_t *result);
