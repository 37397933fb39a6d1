/* Keeping links that flap out of the routes. */
#pragma once

#include "policy/partitions.h"

struct damping_policy {
	bool enabled;
};

static inline struct damping_policy damping_policy_defaults(void)
{
	return (struct damping_policy){ .enabled = true };
}
