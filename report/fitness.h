/* Which hosts should take no job, and why. Made on any thread, and then only read. */
#pragma once

#include "base/json.h"
#include "perf/assessment.h"

/* What other parts of the manager know of an adapter. */
struct host_fault {
	uint64_t guid; /* the adapter's, or its port's */
	const char *kind, *text;
};

typedef VEC(struct host_fault) host_fault_vec;

struct fitness *fitness_create(const struct survey *survey, const struct census *census,
			       const host_fault_vec *faults);
void fitness_destroy(struct fitness *fitness);
/* The result of `ibfm nodes --unfit`, or NULL if the arguments are wrong. */
json_t *fitness_report(const struct fitness *fitness, const json_t *arguments, struct error *error);
