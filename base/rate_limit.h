/* A token bucket, for log lines and requests that an outsider can provoke. A zeroed one is full. */
#pragma once

#include "base/clock.h"

struct rate_limit {
	usec_t full_at;
};

/* Allows `burst` at once, and one more for each `interval` that passes. */
static inline bool rate_limit_allows(struct rate_limit *limit, usec_t now, usec_t interval,
				     unsigned burst)
{
	usec_t full_at = MAX(limit->full_at, now) + interval;

	if (full_at - now > interval * burst)
		return false;
	limit->full_at = full_at;
	return true;
}
