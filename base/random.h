/* Seeded pseudo-random numbers (SplitMix64): the same on every machine, and not for secrets. */
#pragma once

#include "base/map.h"

struct random {
	uint64_t state; /* the seed, at first */
};

static inline uint64_t random_next(struct random *random)
{
	return hash_mix(random->state += 0x9e3779b97f4a7c15);
}

/* From 0 to limit - 1. */
static inline uint32_t random_below(struct random *random, uint32_t limit)
{
	return (random_next(random) >> 32) * limit >> 32;
}

/* From 0 up to, but not including, 1. */
static inline double random_fraction(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}

static inline void random_shuffle(struct random *random, uint32_t *items, uint32_t count)
{
	for (; count > 1; count--) {
		uint32_t other = random_below(random, count), kept = items[count - 1];

		items[count - 1] = items[other];
		items[other] = kept;
	}
}
