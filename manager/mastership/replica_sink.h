/* A standby's side of replication: it follows one ibfm master. It takes nothing from one that
 * lacks a change which it has itself; that master will come and fetch it first. */
#pragma once

#include "manager/mastership/mastership.h"
#include "manager/mastership/replica_protocol.h"

struct replica_sink {
	struct manager *manager;
	uint64_t master; /* its port GUID */
	uint64_t master_digest;
	usec_t current_at; /* when the records were last known to equal the master's, or 0 */

	uint64_t session, applied;
	uint64_t stored;       /* of what is applied: what is known to be on disk */
	struct sync *sync;     /* that is under way, or NULL */
	usec_t next_sync_at;   /* after one that has failed */
	uint64_t own_versions; /* that this manager had given out when it began to copy */
	uint32_t flags;	       /* of the master's last answer */
	bool has_snapshot, woken;
	byte_vec round;	  /* the stream from `applied` up to an end that it had */
	size_t requested; /* bytes of the round */
	unsigned in_flight;
	index_vec lost; /* offsets in the round, to be asked for again */
	struct timer wake;
};

struct replica_sink *replica_sink_create(struct manager *manager, uint64_t master);
void replica_sink_destroy(struct replica_sink *sink);
