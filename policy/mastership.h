/* How this manager stands to the others on its subnet. */
#pragma once

#include "base/clock.h"

enum { PRIORITY_MAX = 15 };

struct mastership_policy {
	unsigned priority;
	usec_t grace; /* how long a master may be silent before it is replaced */
};
