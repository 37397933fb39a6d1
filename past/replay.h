/* Replays the layouts of a period, and follows the paths between some hosts through each. Only the
 * routes to those hosts are kept in memory. */
#pragma once

#include "past/internal.h"

/* A time for which packets between the hosts left by a port. */
struct spell {
	usec_t since, until;
	uint32_t peer;
	uint32_t earlier; /* the port's spell before this, or NO_INDEX */
	struct link_rate rate, possible_rate;
	bool is_missing; /* a host's own cable, which was not there to be used */
};

struct reroute {
	usec_t at;
	uint32_t entries, destinations; /* that those paths used, and that changed */
	bool cables_changed;
};

struct replay {
	struct archive *archive;
	usec_t since, until;
	struct map hosts; /* numbers from 0, by host_key() */

	/* Every node of the period. A port's `peer` is the last that it had, and its `state` is 0
	 * if it has no cable now. Its `best_rate` is what the cable should run at. */
	struct fabric *fabric;
	bool *was_seen;	      /* by host */
	index_vec last_spell; /* by port */
	VEC(struct spell) spells;
	VEC(struct reroute) reroutes;
	usec_t known_since;		   /* of the first layout, or NEVER */
	usec_t broken_since, broken_until; /* some path led nowhere; or both 0 */
};

void replay_run(struct replay *replay);
void replay_free(struct replay *replay);
/* A spell of the port that overlaps that time, or NULL. */
const struct spell *replay_spell(const struct replay *replay, uint32_t port, usec_t since,
				 usec_t until);

/* A stored node, whose bytes have been checked. */
struct stored_node {
	uint64_t guid;
	const uint8_t *head, *cables, *end; /* all NULL for one that has left */
	const char *description;
};

/* From a row of GUID and data. */
struct stored_node stored_node_of(struct archive *archive, sqlite3_stmt *row);
/* Makes the changes of one layout to the fabric, and returns whether there were any. */
bool replay_nodes(struct replay *replay, int64_t layout, bool is_whole);
