#include "base/map.h"

#include "base/alloc.h"

#include <assert.h>
#include <string.h>

uint64_t hash_mix(uint64_t value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
	uint64_t hash = hash_mix(length + 1);

	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, MIN(length - at, sizeof(word)));
		hash = hash_mix(hash ^ word);
	}
	return hash;
}

static uint32_t home_slot(const struct map *map, uint64_t key)
{
	return hash_mix(key) & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_entry *find_slot(const struct map *map, uint64_t key)
{
	uint32_t slot = home_slot(map, key);

	while (map->entries[slot].value != NO_INDEX && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return &map->entries[slot];
}

static void grow(struct map *map)
{
	struct map larger = { .count = map->count, .capacity = MAX(16, map->capacity * 2) };
	size_t bytes = larger.capacity * sizeof(*larger.entries);

	larger.entries = memset(xmalloc(bytes), 0xff, bytes);
	MAP_FOREACH (entry, map)
		*find_slot(&larger, entry->key) = *entry;
	free(map->entries);
	*map = larger;
}

uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? find_slot(map, key)->value : NO_INDEX;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
	assert(value != NO_INDEX);
	if (map->count >= map->capacity - map->capacity / 3)
		grow(map);

	struct map_entry *entry = find_slot(map, key);
	map->count += entry->value == NO_INDEX;
	*entry = (struct map_entry){ key, value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (map_get(map, key) == NO_INDEX)
		return;

	uint32_t mask = map->capacity - 1, gap = find_slot(map, key) - map->entries;

	/* Pull back the entries that probed past the gap, so that no tombstone is needed. */
	for (uint32_t slot = (gap + 1) & mask; map->entries[slot].value != NO_INDEX;
	     slot = (slot + 1) & mask) {
		uint32_t probed = (slot - home_slot(map, map->entries[slot].key)) & mask;

		if (probed >= ((slot - gap) & mask)) {
			map->entries[gap] = map->entries[slot];
			gap = slot;
		}
	}
	map->entries[gap].value = NO_INDEX;
	map->count--;
}

uint32_t map_number(struct map *map, uint64_t key)
{
	if (!map_has(map, key))
		map_put(map, key, map->count);
	return map_get(map, key);
}

uint32_t map_count(struct map *map, uint64_t key)
{
	uint32_t before = map_has(map, key) ? map_get(map, key) : 0;

	map_put(map, key, before + 1);
	return before;
}

struct map map_clone(const struct map *map)
{
	struct map copy = *map;

	copy.entries = xmemdup(map->entries, map->capacity * sizeof(*map->entries));
	return copy;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

const struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
	for (uint32_t slot = entry ? entry - map->entries + 1 : 0; slot < map->capacity; slot++)
		if (map->entries[slot].value != NO_INDEX)
			return &map->entries[slot];
	return NULL;
}
