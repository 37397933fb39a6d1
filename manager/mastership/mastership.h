/* What other features need to know of mastership and replication. */
#pragma once

#include "manager/commands/change.h"
#include "sm/election/election.h"

extern const struct feature mastership_feature, replication_feature;
extern const struct change_type handover_change;

serve_fn serve_managers; /* of the manager */

struct election *mastership_election(const struct manager *manager);
/* Visits the SMInfo of this manager and of every other that has answered, as on the wire. */
void mastership_each_sm_info(const struct manager *manager,
			     void (*visit)(void *context, const uint8_t *sm_info), void *context);

/* For a master: whether this standby holds every record, or is of a kind that takes none. */
bool replication_caught_up(const struct manager *manager, const struct peer *peer);
/* The election's state has changed, though perhaps not the role. */
void replication_follow_election(const struct manager *manager);
