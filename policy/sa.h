/* What the subnet administrator hands out, and how much each host may ask of it. */
#pragma once

#include "policy/partitions.h"

struct sa_policy {
	uint32_t max_rate_mbps; /* 0 for no cap */
};

static inline struct sa_policy sa_policy_defaults(void)
{
	return (struct sa_policy){ 0 };
}
