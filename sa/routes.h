/* Walks the routes between two ports for what they carry.
 *
 * On a large fabric a walk is all cache misses. So what matters of each port is condensed into a
 * few bytes when it is first passed, and both directions are walked side by side. */
#pragma once

#include "sa/state.h"

/* Retains the subnet. The caller holds the one reference. Loop thread only. */
struct route_map *route_map_create(struct subnet *subnet);
struct route_map *route_map_retain(struct route_map *map);
void route_map_release(struct route_map *map);

/* One direction. */
struct one_way {
	const struct port *from, *to;
	uint16_t lid; /* one of `to` */

	bool arrives;
	uint16_t dropped_sls; /* a bit for each */
	struct capacity capacity;
};

/* Fills in the last three members of both. */
void route_map_walk(struct route_map *map, struct one_way ways[2]);
