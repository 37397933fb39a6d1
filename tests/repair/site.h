/* A fabric whose parts come and go, routed by one update after another. Every update is replayed
 * write by write, by code that shares nothing with repair. */
#pragma once

#include "base/random.h"
#include "routing/repair/repair.h"
#include "routing/score/score.h"
#include "tests/support/test.h"

struct site {
	struct fabric *whole; /* tests set avoid, rate and epoch here */
	bool *node_down;      /* by node of `whole` */
	bool *cable_down;     /* by port of `whole`: either end will do */
	struct routing_options options;
	bool repair_only, from_scratch;

	struct subnet *subnet; /* what is installed */
	struct reroute last;
	uint64_t intact_routes_moved; /* by the last update, as the referee counts them */
};

/* From a recipe for topology_generate. Nothing is routed yet. */
struct site *site_create(const char *recipe);
struct site *site_of(struct fabric *fabric);
void site_destroy(struct site *site);

/* Routes what the manager can reach. Requires proved tables and a safe order of writes. */
void site_update(struct site *site);
/* The same, as a manager that has just started. */
void site_restart(struct site *site);

/* A port of `whole` with a cable between switches that is up. */
uint32_t site_pick_isl(const struct site *site, struct random *random);
/* A node of `whole` that the manager can do without. */
uint32_t site_pick_node(const struct site *site, enum node_type type, struct random *random);
/* Sets both ends. */
void site_avoid(struct site *site, uint32_t port, uint8_t reasons);

struct score site_score(const struct site *site);
struct score site_fresh_score(const struct site *site);
/* The routes from any host port that leave by a port of `whole`. */
unsigned site_routes_through(const struct site *site, uint32_t port);
unsigned site_steps(const struct site *site);
