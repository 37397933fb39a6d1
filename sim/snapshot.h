/* What the virtual fabric really holds, in the manager's own model, for verifying and scoring. */
#pragma once

#include "fabric/subnet.h"
#include "sim/sim.h"

/* The nodes that directed routes can reach from an end port, with the links that are up and the
 * ports' states, LIDs, MTUs, VLs and P_Keys. Nodes have the GUIDs of sim_fabric(). Those for which
 * `left_out` (by node; may be NULL) is true are not entered. Release it with subnet_release. */
struct subnet *sim_snapshot(const struct sim *sim, uint32_t seen_from, const bool *left_out);
