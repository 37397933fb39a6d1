/* Answers a command with a report that is built on a worker, since its cost grows with
 * the fabric. */
#pragma once

#include "manager/core/manager.h"

/* All of it stays as it was when the command came. */
struct report {
	const json_t *arguments;
	struct subnet *subnet; /* NULL if none was published */
	struct policy *policy;
	void *detail; /* which the report's function frees */
};

/* A result with a member "error" is a refusal. */
typedef json_t *report_fn(const struct report *report);

/* Takes over `policy`; NULL stands for the one in force. */
void report_later(struct manager *manager, struct command_call *call, report_fn *build,
		  struct policy *policy, void *detail);
