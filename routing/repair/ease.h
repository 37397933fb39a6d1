/* Balance by small moves, for tables that cannot get back to balanced ones without a gap.
 *
 * One entry at a time is turned to a less loaded way, if the turns of that way close no cycle with
 * any that was in use before. So a cable that returns takes the share that it safely can. The
 * shifts are then polished as an engine would, but within the order of those turns. */
#pragma once

#include "routing/graph/lids.h"
#include "routing/graph/options.h"

/* The tables have no broken route between hosts. Silent switches keep their entries. These return
 * new tables, for the caller to release. */

/* With at most one move for each LID, all of which can be written without a gap. */
struct tables *tables_nudged(const struct graph *graph, const struct tables *tables);
/* Some LIDs may have no way there without a gap. */
struct tables *tables_polished(const struct graph *graph, const struct tables *tables,
			       const struct routing_options *options);
