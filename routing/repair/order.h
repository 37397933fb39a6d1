/* The safe order of writes from the installed tables to the wanted ones.
 *
 * First comes what must be written before links open (opening.c).
 * Within one LID, schedule.c rules out forwarding loops and new black holes. Across LIDs, old and
 * new routes together may form a credit loop that neither has alone. Then the broken routes are
 * withdrawn first, and the LIDs move in stages: each takes those that are safe beside all routes in
 * use, and so frees turns for the next. */
#pragma once

#include "routing/repair/turns.h"

struct write_order {
	table_write_vec writes;
	uint64_t entries_moved;
	uint32_t unsafe_lids; /* that no stage could take without the risk of a credit loop */
	bool stuck_in_loop; /* what must stay has a credit loop, as it may once a new host sends */
	bool staged;	    /* the turns of all steps are not known to be free of cycles together */
};

/* Writes that a silent switch makes impossible or unsafe are marked as withheld.
 * Both tables are as large as the graph. `turns` is sorted and holds those of the wanted routes,
 * and is left with more; NULL if credit loops need no care. */
struct write_order order_writes(const struct graph *graph, struct tables *installed,
				const struct tables *wanted, struct turns *turns);
