/* Answers a command with a report that is built on a worker, since its cost grows with the fabric.
 * Only a few are built at once, so that no crowd of clients takes the workers that a repair needs.
 */
#pragma once

#include "manager/core/feature.h"

struct report {
	struct command_call *call;
	/* On the worker; it frees `detail`. A result with a member "error" is a refusal. */
	json_t *(*build)(struct report *report);
	void *detail;
	/* Optional, in place of `detail`: makes that on the loop, once it is the report's turn. */
	void *(*gather)(struct manager *manager, const json_t *arguments);
	struct policy *policy; /* taken over; NULL stands for the one in force */
	struct subnet *subnet; /* filled in; NULL if none was published */
	bool misused;	       /* `build` may say so of a refusal */
};

extern const struct feature reports_feature;

void report_later(struct manager *manager, struct report report);
