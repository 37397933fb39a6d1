/* Small fabrics for the routing tests, built cable by cable. Switches are named by index. */
#pragma once

#include "base/random.h"
#include "routing/routing.h"
#include "routing/score/score.h"

/* Switches of 40 ports with no cables. */
struct fabric *bare_switches(uint32_t count);
/* These use the first free ports. They return the first switch's port, and the host's. */
uint32_t add_cable(struct fabric *fabric, uint32_t a, uint32_t b);
uint32_t add_host(struct fabric *fabric, uint32_t sw, const char *description);
/* Gives every end port LIDs, and makes the first host the manager. */
void assign_lids(struct fabric *fabric, uint8_t lmc);

/* Connected, with parallel cables, mixed rates, bare switches and aggregation nodes. */
struct fabric *random_graph(struct random *random);
/* Routes with one engine, or with none named, and requires success. */
struct routing must_route(const struct fabric *fabric, const char *engine);
/* Two to four levels with cables missing, doubled and sideways, uneven and empty leaves, hosts on
 * spines and aggregation nodes. It is connected. */
struct fabric *random_tree(struct random *random);
/* From a recipe, with LIDs. */
struct fabric *generated(const char *recipe);

struct outcome {
	struct routing routing; /* without tables */
	struct score score;
};

/* Like must_route, and frees the fabric. */
struct outcome route_and_score(struct fabric *fabric, const char *engine);

/* The nth port of the named switch that leads to another switch. */
struct port *uplink(const struct fabric *fabric, const char *name, unsigned nth);
/* How many pairs of hosts send through a port. */
unsigned pairs_through(const struct fabric *fabric, const struct tables *tables,
		       const struct port *port);
