/* Reads each node's firmware, and whether each switch routes adaptively.
 *
 * Nothing waits for it, and discovery never hears of it, so a node that refuses or stays silent
 * only has nothing to show. A pass goes over the live model and asks, a few at a time, the nodes
 * that are due: new or restarted ones, and those whose answers have grown old. */
#pragma once

#include "fabric/hardware.h"
#include "sm/sm.h"

struct inventory_options {
	bool switches_only;
	/* Both may be NULL. While `may_read` is false, a pass rests. With that given, a pass also
	 * leaves out nodes that have other SMPs to answer. */
	bool (*may_read)(void *context);
	void (*passed)(void *context);
	void *context;
};

struct inventory *inventory_create(struct sm *sm, struct mad_engine *engine, struct clock *clock,
				   const struct inventory_options *options);
void inventory_destroy(struct inventory *inventory);

/* Has a pass start within that time. Others follow by themselves. */
void inventory_start(struct inventory *inventory, usec_t delay);
/* Takes back what is being asked, to make room for other SMPs. Those nodes stay due. */
void inventory_yield(struct inventory *inventory);
/* Asks nothing until the next start, and forgets all. */
void inventory_stop(struct inventory *inventory);

/* By node of any fabric, for the caller to free. */
struct hardware *inventory_for(const struct inventory *inventory, const struct fabric *fabric);
