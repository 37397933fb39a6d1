/* A survey counts a route over an avoided cable as broken if there is a way with fewer such cables.
 * Tables may keep one all the same, where the other way would close a credit loop. */
#pragma once

#include "routing/repair/turns.h"

/* Adds the turns of such routes to those that a survey found. False if they close a cycle. */
bool admit_routes_over_avoided(const struct graph *graph, const struct tables *tables,
			       struct turns *turns);
