/* Traffic that the graph does not show.
 *
 * A switch port can be Active while its far end is unknown: that node does not answer, or has not
 * yet. Packets pass there all the same. A host behind it sends and receives by the tables, and a
 * cable to another switch carries routes that look broken. Neither is part of any proof. */
#pragma once

#include "routing/repair/turns.h"

/* Returns such a port if what passes it could close a credit loop, during the writes or after them;
 * else NULL. `turns` holds every turn that the known traffic takes meanwhile, and is left with
 * more. It is NULL if those have a cycle when taken together. */
const struct port *unseen_risk(const struct graph *graph, const struct tables *installed,
			       const struct tables *wanted, struct turns *turns);
/* Whether a switch's port is Active with no far end in the fabric. */
bool leads_to_unknown(const struct port *port);
/* A silent switch whose table could not be read, or NULL. */
const struct node *unseen_table(const struct graph *graph, const struct tables *installed);
/* Whether a switch's route to a LID fails. One that ends in an unread table, or leaves by a port
 * whose far end is unknown, may well arrive. */
bool is_surely_broken(const struct graph *graph, const struct tables *installed, uint32_t at,
		      unsigned lid);
