#include "base/intern.h"

#include <string.h>

static uint32_t append(struct intern_pool *pool, const void *bytes, size_t length)
{
	size_t words = length / sizeof(uint64_t) + 1;

	VEC_PUSH(&pool->words, length);

	uint32_t handle = pool->words.count;
	VEC_RESERVE(&pool->words, handle + words);
	pool->words.items[handle + words - 1] = 0;
	memcpy(&pool->words.items[handle], bytes, length);
	pool->words.count += words;
	return handle;
}

uint32_t intern_add(struct intern_pool *pool, const void *bytes, size_t length)
{
	if (!length)
		return 0;
	for (uint64_t hash = hash_bytes(bytes, length);; hash++) {
		uint32_t handle = map_get(&pool->by_hash, hash);

		if (handle == NO_INDEX) {
			handle = append(pool, bytes, length);
			map_put(&pool->by_hash, hash, handle);
			return handle;
		}
		if (intern_length(pool, handle) == length &&
		    !memcmp(intern_bytes(pool, handle), bytes, length))
			return handle;
	}
}

const void *intern_bytes(const struct intern_pool *pool, uint32_t handle)
{
	static const uint64_t empty;

	return handle ? &pool->words.items[handle] : &empty;
}

size_t intern_length(const struct intern_pool *pool, uint32_t handle)
{
	return handle ? pool->words.items[handle - 1] : 0;
}

struct intern_pool intern_clone(const struct intern_pool *pool)
{
	struct intern_pool copy = { .by_hash = map_clone(&pool->by_hash) };

	copy.words.items = xmemdup(pool->words.items, pool->words.count * sizeof(uint64_t));
	copy.words.count = copy.words.capacity = pool->words.count;
	return copy;
}

void intern_free(struct intern_pool *pool)
{
	VEC_FREE(&pool->words);
	map_free(&pool->by_hash);
}
