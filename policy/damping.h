/* Keeping links that flap out of the routes. */
#pragma once

#include "base/clock.h"

struct damping_policy {
	bool enabled;
	usec_t hold, hold_max; /* the first, and the most that doubling leads to */
	usec_t forget_after;
};

static inline struct damping_policy damping_policy_defaults(void)
{
	return (struct damping_policy){
		.enabled = true,
		.hold = 10 * SECONDS,
		.hold_max = 1800 * SECONDS,
		.forget_after = 600 * SECONDS,
	};
}
