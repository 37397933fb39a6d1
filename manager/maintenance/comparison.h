/* The throughput of the routes before a change, and after it. */
#pragma once

#include "manager/commands/change.h"
#include "routing/score/score.h"

struct comparison {
	struct subnet *installed;
	struct score before, after;
};

/* For a type's `adjust`, `examine`, `judge` and `end`. */
void comparison_begin(struct comparison *comparison, const struct change *change);
void comparison_score(struct comparison *comparison, const struct plan *plan);
void comparison_report(const struct comparison *comparison, struct change *change);
void comparison_end(struct comparison *comparison);
