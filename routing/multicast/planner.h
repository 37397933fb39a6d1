/* What the trees of one fabric share: the links that they may use, the switches that take no
 * writes, and how far each switch is from every other. */
#pragma once

#include "routing/graph/graph.h"

enum { FAR_AWAY = UINT8_MAX };

struct multicast_planner {
	struct graph graph;
	bool *unwritable; /* cannot be written to: may end a path, but carries no new one */
	bool *uncertain; /* unwritable in the midst of a change, so that it may lack installed ports
			  */
	uint8_t *distances; /* for each pair of switches; NULL until someone asks */
};

/* The fabric must outlive the planner. `stuck` holds the GUIDs of switches that take no writes. */
struct multicast_planner *multicast_planner_create(const struct fabric *fabric,
						   const struct map *stuck);
void multicast_planner_destroy(struct multicast_planner *planner);

/* Links from one switch to each of them, or FAR_AWAY. The first call works out all of them. */
const uint8_t *multicast_distances(struct multicast_planner *planner, uint32_t from);
