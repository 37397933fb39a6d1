/* How this manager stands to the others on its subnet. */
#pragma once

#include "policy/partitions.h"

struct mastership_policy {
	unsigned priority;
};

static inline struct mastership_policy mastership_policy_defaults(void)
{
	return (struct mastership_policy){ 0 };
}
