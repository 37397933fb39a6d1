/* Answers a command with a report that is built on a worker, since its cost grows with
 * the fabric. */
#pragma once

#include "manager/core/manager.h"

/* Both stay as they were when the command came. It frees `detail`, if there is one. */
typedef json_t *report_fn(const struct subnet *subnet, const struct policy *policy, void *detail);

/* There must be a published subnet. */
void report_later(struct manager *manager, struct command_call *call, report_fn *build,
		  void *detail);
/* Fails the command, and returns false, if nothing has been published yet. */
bool report_has_subnet(const struct manager *manager, struct command_call *call);
