/* The hosts in the order in which schedulers place ranks on them, which is the order that routes
 * are balanced for and scored by. */
#pragma once

#include "routing/graph/options.h"

/* Each group is balanced within itself. */
enum host_role {
	HOSTS_COMPUTE,
	HOSTS_STORAGE,
	HOSTS_OTHER,	   /* neither, when the compute hosts are listed */
	HOSTS_AGGREGATION, /* routed to, but carry no load worth balancing */
	HOST_GROUPS,
};

struct ranked_host {
	const char *description;
	uint64_t switch_guid;
	uint32_t port;
	uint32_t place; /* in host_order, or NO_INDEX */
	uint32_t switch_index;
	uint8_t group; /* enum host_role */
	uint8_t switch_port;
};

typedef VEC(struct ranked_host) ranked_host_vec;

/* Every host port that is cabled to a switch: by group, then as options->host_order says, then in
 * the natural order of descriptions. The options may be NULL. */
ranked_host_vec rank_hosts(const struct fabric *fabric, const struct routing_options *options);

/* What a port's link carries. One of unknown rate counts as the slowest there is. */
static inline float port_gbps(const struct port *port)
{
	enum { SLOWEST_MBPS = 2000 };
	uint32_t mbps = link_data_mbps(port->rate);

	return (float)MAX(mbps, SLOWEST_MBPS) / 1000;
}
