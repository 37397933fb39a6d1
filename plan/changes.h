/* What applying a plan would do to a fabric, for the operator who asks before a reload. */
#pragma once

#include "base/json.h"
#include "plan/plan.h"

enum { MAX_CHANGES_LISTED = 10000 };

/* `installed` is a copy of the fabric that was planned for. `named` has the names of partitions
 * that the plan may have dropped, or is NULL. Returns the arrays "memberships", "index_moves",
 * "lid_changes" and "link_restarts", each cut short at MAX_CHANGES_LISTED; their full lengths in
 * "counts"; "routes_moved" and "engine". */
json_t *plan_changes(const struct fabric *installed, const partition_list *named,
		     const struct plan *plan);

/* "full", "limited", "both" or "none". */
const char *membership_name(unsigned membership);
/* An enum membership, or 0. */
unsigned port_membership_type(const struct fabric *fabric, const struct port *port, uint16_t pkey);
/* {"name", "description", "guid", "port"} */
json_t *port_as_json(const struct fabric *fabric, const struct port *port);
