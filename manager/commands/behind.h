/* Confirming a change: which ports are behind the plan. An apply ends without the nodes that take
 * no writes, so what the ports were last seen to hold is compared with what the plan gives them. A
 * port that is not Active is never behind: it gets its settings before it carries anything. */
#pragma once

#include "manager/commands/change.h"

bool fabric_holds_plan(const struct manager *manager);
void each_port_behind(const struct manager *manager,
		      void (*visit)(void *context, const struct fabric *planned,
				    const struct port *port),
		      void *context);

/* For a `confirm` hook. Each names the ports that are behind, in the error and in the result's
 * "behind". The first looks at everything, and the second at the switches' forwarding tables. */
enum change_verdict confirm_fabric(struct change *change);
enum change_verdict confirm_routes(struct change *change);
/* At these end ports, and at the switch port before each. */
enum change_verdict confirm_ports(struct change *change, const uint64_t *guids, size_t count);
