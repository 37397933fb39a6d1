/* When a change of the routing policy calls for new routes, though those in the switches are sound.
 *
 * A reload does. So does a start with another policy than this manager last routed by, unless it
 * now asks for nothing. A manager that has never routed keeps what it finds, whatever its file
 * says, so that a takeover moves nothing; only `--routing` overrides that. */
#pragma once

#include "manager/core/feature.h"

struct routing_origin {
	struct manager *manager;
	bool identified; /* since this manager became master */
	char engine[16]; /* that made the routes in force, though they were adopted; or "" */
};

extern const struct section routes_in_force_section, own_routing_section;

/* Whether the two would route a fabric alike from scratch. */
bool policies_route_alike(const struct manager *manager, const struct policy *a,
			  const struct policy *b);

/* For the feature hooks of the same names. */
void routing_origin_role_changed(struct routing_origin *origin);
void routing_origin_policy_changed(struct routing_origin *origin, const struct policy *before);
void routing_origin_subnet_up(struct routing_origin *origin);
void routing_origin_status(const struct routing_origin *origin, json_t *status);
