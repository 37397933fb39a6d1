/* The freeze: while it lasts, the manager makes repairs and nothing else. It is a record, and
 * manager->frozen follows that, so a restart or a change of master needs no step of its own. */
#pragma once

#include "manager/commands/change.h"

extern const struct feature freeze_feature;
extern const struct change_type freeze_change, unfreeze_change;

/* {"user", "reason", "since"}, or NULL unless frozen. */
json_t *freeze_json(struct manager *manager);
