/* The most that a path, or a single port, carries. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/subnet.h"
#include "policy/qos.h"

struct capacity {
	uint8_t mtu; /* a code */
	uint32_t mbps;
};

#define NO_LIMIT ((struct capacity){ MTU_4096, UINT32_MAX })

/* Lowers `capacity` to that of the port and its cable. */
void capacity_limit(struct capacity *capacity, const struct fabric *fabric,
		    const struct port *port);
struct capacity port_capacity(const struct fabric *fabric, const struct port *port);
/* Within the limits of its traffic class and its partition. */
struct capacity capacity_of_choice(struct capacity capacity, const struct qos_choice *choice);

/* The packet lifetime of a class's paths and groups, as an exponent. */
static inline uint8_t lifetime_of_class(const struct qos_class *class, const struct subnet *subnet)
{
	return class->has_lifetime ? class->lifetime : subnet->settings.subnet_timeout;
}
