/* The safe order of writes from the installed tables to the wanted ones, or as near as they can get
 * (attainable.c).
 *
 * First comes what must be written before links open (opening.c). Within one LID, schedule.c then
 * rules out forwarding loops and new black holes. Across LIDs, stages.c rules out credit loops. */
#pragma once

#include "routing/repair/change.h"
#include "routing/repair/repair.h"
#include "routing/repair/turns.h"

/* `wanted` is as large as the graph. `turns` is sorted and holds those of its routes, and is left
 * with more; NULL makes more work. */
struct write_order order_writes(const struct change *change, const struct tables *wanted,
				struct turns *turns, bool allows_loops);
/* Goes on from `reached`, where the order ends, as far as no route has to be withdrawn: towards
 * `goal` if that is given, and then by small moves (ease.c). Returns the tables that this leads to,
 * for the caller to release. */
struct tables *order_go_on(struct write_order *order, const struct change *change,
			   struct tables *reached, struct tables *goal,
			   const struct routing_options *options);
/* The same towards `goal` alone, with no table in doubt. `turns` is as for order_writes. */
struct tables *order_move_on(struct write_order *order, struct tables *reached, struct tables *goal,
			     struct turns *turns);
