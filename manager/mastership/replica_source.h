/* The master's side of replication. A change counts as replicated once every standby in contact
 * has it on disk. One that takes too long is stale, and is not waited for until it has caught up.
 */
#pragma once

#include "manager/mastership/mastership.h"

/* `began` is called when a standby begins to copy from the start. */
struct replica_source *replica_source_create(struct manager *manager,
					     void (*began)(void *context, uint64_t reader),
					     void *context);
void replica_source_destroy(struct replica_source *source);

void replica_source_set_digest(struct replica_source *source, uint64_t configuration);
/* Has the standbys fetch the changes that have been stored. */
void replica_source_offer(struct replica_source *source);
bool replica_source_caught_up(const struct replica_source *source, uint64_t reader);
bool replica_source_is_stale(const struct replica_source *source, uint64_t reader);
/* For a request that starts like those of replica_protocol.h, with the SM_Key and a GUID. */
bool replica_comes_from_standby(const struct manager *manager, const struct mad_message *request);
