/* How near to the wanted tables the fabric can get while some switches cannot be written to.
 *
 * Such a switch goes on forwarding by its old entries. Another switch takes its new entry only if
 * packets then still arrive; otherwise the two could pass them back and forth until it recovers. */
#pragma once

#include "routing/graph/lids.h"

/* NULL if the wanted tables can be had in full; else tables for the caller to release. With
 * `only_mend`, every route that works stays as it is, too. */
struct tables *attainable_tables(const struct graph *graph, const struct tables *installed,
				 const struct tables *wanted, bool only_mend);
