/* Entries for LIDs that nobody owns stay in the tables, so that a host that returns costs no write.
 * New cables can bend them into a circle, in which a packet for the absent host would never end. */
#pragma once

#include "routing/graph/lids.h"

/* Breaks every such circle. */
void orphans_break_loops(const struct graph *graph, struct tables *tables);
