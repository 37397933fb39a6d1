/* Keeping links that flap out of the routes. */
#pragma once

#include "base/clock.h"

struct damping_policy {
	bool enabled;
	usec_t hold, hold_max; /* the first, and the most that doubling leads to */
	usec_t forget_after;
};
