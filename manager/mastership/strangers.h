/* Managers that would not keep the tenants apart, because they do not hold this one's state. */
#pragma once

#include "manager/mastership/mastership.h"

/* Whether mastership.allow lists the peer. */
bool stranger_is_allowed(const struct manager *manager, const struct peer *peer);
void strangers_add_status(const struct manager *manager, json_t *status);
