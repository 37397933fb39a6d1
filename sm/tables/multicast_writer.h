/* Writes multicast trees to the switches, by difference.
 *
 * It knows of each tree what is wanted, and every port that a switch may be forwarding to: one that
 * is about to be written counts, and one that is being cleared counts until the switch has said so.
 * A switch that another manager has set up is read first. One that takes no writes is stuck: it is
 * tried again with back-off, and nothing waits for it. */
#pragma once

#include "fabric/multicast_tree.h"
#include "sm/sm.h"

struct multicast_writer_listener {
	/* Nothing is left to read or write for now. */
	void (*idle)(void *context);
	/* A switch got stuck, recovered or has drifted, so that every tree should be
	 * planned again. */
	void (*plan_again)(void *context);
	void *context;
};

/* For one term as master. */
struct multicast_writer *multicast_writer_create(struct sm *sm, struct mad_engine *engine,
						 struct clock *clock,
						 const struct multicast_writer_listener *listener);
void multicast_writer_destroy(struct multicast_writer *writer);

/* Follows the fabric, while idle: forgets switches that are gone, reads new ones, and writes those
 * again that may have restarted. Groups are known to use the first `blocks` blocks. */
void multicast_writer_follow(struct multicast_writer *writer, const struct fabric *fabric,
			     unsigned blocks);
/* Starts on the changes, while idle, and takes over their trees. If a switch gets stuck on the
 * way to `first`, the trees stay there. */
void multicast_writer_apply(struct multicast_writer *writer, struct multicast_change *changes,
			    size_t count);
/* Whether a switch that may hold trees has a link to another that is not yet Active. */
bool multicast_has_links_to_open(const struct fabric *fabric);
/* Starts, while idle, to take such links out of the trees. False if none of them is in any. */
bool multicast_writer_prune(struct multicast_writer *writer, const struct fabric *fabric);
bool multicast_writer_idle(const struct multicast_writer *writer);

const struct multicast_tables *multicast_writer_installed(const struct multicast_writer *writer);
/* The GUIDs of the switches that are stuck. */
const struct map *multicast_writer_stuck(const struct multicast_writer *writer);
