/* Reading port counters, and judging links by them. */
#pragma once

#include "policy/partitions.h"

struct health_policy {
	bool enabled;
};

static inline struct health_policy health_policy_defaults(void)
{
	return (struct health_policy){ .enabled = true };
}
