/* Several managers on a rig. */
#pragma once

#include "manager/mastership/mastership.h"
#include "tests/support/rig.h"

/* leaf0 to leaf3 have two hosts each, on ports 1 and 2; ports 3 and 4 go to the spines. */
#define SMALL_TREE "fattree2 4"

/* Each starts a manager; the second also waits until it holds the master's records. */
struct rig_manager *start_manager(struct rig *rig, const char *host, int priority);
struct rig_manager *start_standby(struct rig *rig, const char *host, int priority);
/* A small tree with a master on h0, at SUBNET UP. */
struct rig *rig_with_master(int priority);

const char *status_text(struct rig_manager *manager);
bool has_role(const struct rig_manager *manager, enum manager_role role);
/* From now on it answers no SMInfo, as if it were very busy. */
void fall_silent(struct rig_manager *manager);
