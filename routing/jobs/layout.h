/* Where a job runs, and the flows that it makes there.
 *
 * In a shift by k, every rank sends to the one k further on, on each rail. The rings are the shifts
 * by one, in either direction, and an all-to-all is all shifts in turn. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct job_layout {
	uint64_t identity; /* the same for as long as the job runs */
	uint32_t size, rails;
	const uint16_t *lids; /* base LIDs, rail after rail in order of rank; 0 for none */
};

typedef VEC(struct job_layout) job_layout_vec;

enum ring { RING_FORWARD, RING_BACKWARD, RINGS };

static inline uint32_t layout_ports(const struct job_layout *job)
{
	return job->size * job->rails;
}

static inline uint32_t ring_shift(const struct job_layout *job, enum ring ring)
{
	return ring == RING_FORWARD ? 1 : job->size - 1;
}

/* The place in `lids` that sends to the one at `place` in a shift. */
static inline uint32_t shift_sender(const struct job_layout *job, uint32_t place, uint32_t shift)
{
	return place % job->size >= shift ? place - shift : place + job->size - shift;
}
