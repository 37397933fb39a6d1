/* The routing policy, resolved against one fabric. Zeroed, it asks for nothing special. */
#pragma once

#include "fabric/tables.h"

struct routing_options {
	const char *const *engines; /* to try in turn, ending in NULL; NULL means "auto" */
	index_vec roots;	    /* switch indices */
	index_vec host_order;	    /* host ports to rank first, ahead of the order of names */
	index_vec storage;	    /* host ports that are balanced among themselves, apart */
	index_vec compute;	    /* if any: only these host ports count as running jobs */
	/* By LID, for all that a subnet can have: its routes are a job's, and do not move for
	 * balance. NULL if there are no jobs. */
	const bool *held;
	bool allow_credit_loops;
	void (*progress)(void *context, const char *phase, double fraction); /* may be NULL */
	void *progress_context;
};

static inline void report_progress(const struct routing_options *options, const char *phase,
				   double fraction)
{
	if (options->progress)
		options->progress(options->progress_context, phase, fraction);
}
