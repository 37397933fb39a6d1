/* What maintenance asks of damping. */
#pragma once

#include "manager/core/manager.h"
#include "manager/maintenance/cables.h"

/* The flapping links: [{"link", "node_guid", "port", "returns", "held_seconds"}]. */
json_t *damping_list(struct manager *manager);
/* Forgets the failures of a cable, or of all cables of a node. Returns whether one was held. */
bool damping_forgive(struct manager *manager, struct spot spot);
