/* Connected components, of any graph whose nodes are numbered.
 *
 * They are kept as a union-find forest, which starts as an index_sequence and is given one edge at
 * a time. A node's parent is never above it, so a component is named by its lowest node, whatever
 * the order of the edges. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

static inline uint32_t component_of(uint32_t *forest, uint32_t node)
{
	for (; forest[node] != node; node = forest[node])
		forest[node] = forest[forest[node]];
	return node;
}

/* Adds an edge, and returns whether its ends were apart. */
static inline bool components_join(uint32_t *forest, uint32_t a, uint32_t b)
{
	a = component_of(forest, a);
	b = component_of(forest, b);
	forest[MAX(a, b)] = MIN(a, b);
	return a != b;
}

/* A fabric's components, for the caller to free: by port index, though only end ports are joined.
 * Hosts forward nothing, so one with two ports can be in two components. Cables that are avoided
 * for one of the reasons in `without` do not count. */
uint32_t *fabric_components(const struct fabric *fabric, unsigned without);

/* Returns how many the fabric has, and names the largest in `text`. */
size_t components_describe(const struct fabric *fabric, struct error *text);

/* The host ports of `intact` that are gone in `damaged`, or parted from the largest remnant of
 * their component. Every node of `damaged` must be in `intact`. */
uint32_t components_hosts_cut_off(const struct fabric *intact, const struct fabric *damaged);
