/* What the switches must hold before links that are not Active yet may open.
 *
 * An entry that points into such a link does nothing now, but comes alive with it. Beyond the link
 * may lie tables of another age, as in a switch that was away, and the two could form a loop. So
 * those entries are withdrawn first, which loses no packet. A closed switch, which no other can
 * send to yet, gets its new table at the same time. */
#pragma once

#include "routing/graph/lids.h"

/* Withdraws only the entries of LIDs whose routes change somewhere, unless `thoroughly`. Appends
 * the writes, as one step, and returns the tables after them for the caller to release. */
struct tables *prepare_opening(const struct graph *graph, struct tables *installed,
			       const struct tables *wanted, bool thoroughly,
			       table_write_vec *writes);
