/* How many errors a link may have. A faster link carries more bits, and so may lose more; one with
 * forward error correction (FEC) is built to lose far fewer. Any thread. */
#pragma once

#include "mad/wire/link.h"
#include "perf/counters.h"
#include "policy/health.h"

/* So many times a limit are an error, for the counters in ERRING_COUNTERS. */
enum { ERROR_FACTOR = 10, ERRING_COUNTERS = PHYSICAL_COUNTERS & PORT_COUNTERS };

struct link_kind {
	struct link_rate rate;
	bool corrects; /* it was seen to; from HDR on, every link does */
};

/* What a counter may gain in an hour, or 0 if it is not judged. */
uint64_t counter_limit(const struct health_limits *limits, enum counter counter,
		       struct link_kind link);
/* The share of a link's bits that so many corrections in a second stand for, and how large that may
 * be before the correction is near its end. */
double correction_ratio(struct link_rate rate, double corrections);
double correction_limit(struct link_rate rate);
