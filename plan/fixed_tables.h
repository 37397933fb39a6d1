/* The engine "file": forwarding tables that the operator supplies. */
#pragma once

#include "plan/plan.h"

/* Fits the policy's tables to the fabric and proves them, as routing_compute does its own. */
bool route_from_file(const struct fabric *fabric, const struct routing_policy *policy,
		     struct routing *routing, struct error *error);
