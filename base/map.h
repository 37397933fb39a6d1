/* A hash map from 64-bit keys, such as GUIDs, to indices. A zeroed one is empty. */
#pragma once

#include "base/util.h"

struct map_entry {
	uint64_t key;
	uint32_t value; /* NO_INDEX in a free slot */
};

struct map {
	struct map_entry *entries;
	uint32_t count, capacity;
};

/* Returns NO_INDEX if the key is absent. */
uint32_t map_get(const struct map *map, uint64_t key);
/* Adds or replaces. The value must not be NO_INDEX. */
void map_put(struct map *map, uint64_t key, uint32_t value);
/* Numbers keys from 0, in the order in which they are first given. */
uint32_t map_number(struct map *map, uint64_t key);
/* Counts the key, and returns how often it was counted before. */
uint32_t map_count(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
struct map map_clone(const struct map *map);
void map_free(struct map *map);

/* Declares an empty map, which is freed however its block is left. */
#define SCRATCH_MAP(name) __attribute__((cleanup(map_free))) struct map name = { 0 }

static inline bool map_has(const struct map *map, uint64_t key)
{
	return map_get(map, key) != NO_INDEX;
}

/* The used entry after `entry` (the first, given NULL), or NULL. */
const struct map_entry *map_next(const struct map *map, const struct map_entry *entry);

/* The order is arbitrary but repeatable. The map must not gain or lose keys meanwhile. */
#define MAP_FOREACH(entry, map)                                            \
	for (const struct map_entry *(entry) = map_next(map, NULL); entry; \
	     (entry) = map_next(map, entry))

uint64_t hash_mix(uint64_t value);
uint64_t hash_bytes(const void *bytes, size_t length);
