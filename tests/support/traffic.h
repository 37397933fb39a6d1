/* Where traffic between hosts goes, by the tables that the rig's switches really hold. */
#pragma once

#include "tests/support/rig.h"

/* The ordered pairs of hosts whose packets cross a port's cable, in either direction. */
unsigned traffic_routes_over(const struct rig *rig, uint32_t port);
/* Ordered pairs of hosts with links whose packets do not arrive. */
unsigned traffic_lost_pairs(const struct rig *rig);
