/* A pool that stores each distinct byte string once, so that 40,000 equal tables cost one, and
 * equal contents have equal handles. A zeroed pool is empty. Handle 0 is the empty string. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct intern_pool {
	VEC(uint64_t) words; /* for each string: its length, then its bytes, NUL-padded */
	struct map by_hash;
};

/* `bytes` must not point into the pool. */
uint32_t intern_add(struct intern_pool *pool, const void *bytes, size_t length);
/* The bytes are aligned to 8, followed by a NUL, and valid until the next intern_add. */
const void *intern_bytes(const struct intern_pool *pool, uint32_t handle);
size_t intern_length(const struct intern_pool *pool, uint32_t handle);
/* Handles carry over to the copy. */
struct intern_pool intern_clone(const struct intern_pool *pool);
void intern_free(struct intern_pool *pool);
