/* Maintenance: the operator's commands for working on a fabric that is in use.
 *
 * All that it remembers is in the records and is read from there when needed, so a restart or a
 * change of master needs no step of its own. A change that moves routes is confirmed when the
 * fabric holds the result: the operator can then pull the cable. */
#pragma once

#include "manager/commands/change.h"

extern const struct feature drains_feature, ports_feature, replacements_feature;
extern const struct change_type drain_change, undrain_change, disable_port_change,
	enable_port_change, reset_port_change, rebalance_change, replace_change;

serve_fn serve_maintenance; /* of the manager */
/* Parts of its result. */
json_t *drains_list(struct manager *manager);
json_t *replacements_list(struct manager *manager);
