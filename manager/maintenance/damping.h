/* What maintenance asks of damping. */
#pragma once

#include "manager/core/feature.h"
#include "manager/maintenance/cables.h"

extern const struct feature damping_feature;

/* The flapping links: [{"link", "node_guid", "port", "returns", "held_seconds"}]. */
json_t *damping_list(struct manager *manager);
/* Both are about a cable, or all cables of a node. The second forgets their failures. */
bool damping_holds(struct manager *manager, struct spot spot);
void damping_forgive(struct manager *manager, struct spot spot);
/* The links that flap, and not for a fault of their switch. */
void damping_each_cable(struct manager *manager,
			void (*visit)(void *context, struct spot end, unsigned returns),
			void *context);
