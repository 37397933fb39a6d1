/* What the subnet administrator hands out, and how much each host may ask of it. */
#pragma once

#include "policy/partitions.h"

/* The highest limits that can be set. */
enum { SA_MOST_GROUPS = 65536, SA_MOST_SERVICES = 4096, SA_MOST_SUBSCRIPTIONS = 1024 };

struct sa_policy {
	uint32_t max_rate_mbps; /* 0 for no cap */
	/* For each port. */
	uint32_t max_groups, max_services, max_subscriptions;
	uint32_t rate_limit; /* requests in a second; 0 for none */
};
