/* Sets of nodes that cables join, as a union-find forest: `parents` gives each node another of its
 * island, and at first each node itself. Two islands join when one's root is given the other's. */
#pragma once

#include "base/util.h"

static inline uint32_t island_root(uint32_t *parents, uint32_t node)
{
	while (parents[node] != node) {
		parents[node] = parents[parents[node]];
		node = parents[node];
	}
	return node;
}
