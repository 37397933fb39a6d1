/* The routes to come back to. Every fault leaves detours, and detours laid over detours drift away
 * from balance. So when a cable or switch returns, repair starts again from the last tables that
 * were planned or adopted whole, and mends only what is still missing. */
#pragma once

#include "routing/graph/lids.h"

/* Immutable, and shared by counting references. It keeps the rows of switches that are away. */
struct home;

struct home *home_create(const struct graph *graph, struct tables *tables);
/* For tables mended from `installed`, which others made, perhaps while cables were missing. It does
 * not know those cables, and says whether there are any. `loads` are by channel. */
struct home *home_adopt(const struct graph *graph, const struct tables *installed,
			struct tables *tables, const uint64_t *loads, bool *has_idle_cable);
struct home *home_retain(struct home *home);
void home_release(struct home *home);

/* A home that also knows the graph's switches and cables. It takes from `tables` the rows of new
 * switches and, unless a cable is missing, the columns of the LIDs in `is_new`. There can be no
 * new switch or cable unless it was `recabled`. */
struct home *home_extend(struct home *home, const struct graph *graph, const struct tables *tables,
			 const bool *is_new, bool recabled);

/* Whether its routes were made with this channel, at its present rate. */
bool home_knows(const struct home *home, const struct graph *graph, uint32_t channel);
/* Whether the graph lacks, or avoids, a cable that it knows. */
bool home_misses_a_cable(const struct home *home, const struct graph *graph);
/* Whether it has routes to where the LID lives now. */
bool home_knows_lid(const struct home *home, const struct graph *graph, uint16_t lid);
/* Puts its entries into `tables`, except at switches that cannot be written. Hosts that it does not
 * know were routed around faults, and lose their entries so that they are placed anew. The LIDs
 * in `held`, which may be NULL, stay as they are. */
void home_restore(const struct home *home, const struct graph *graph, struct tables *tables,
		  const bool *held);
/* Sets `differs` for each LID whose entries are not its own. */
void home_compare(const struct home *home, const struct graph *graph, const struct tables *tables,
		  bool *differs);
