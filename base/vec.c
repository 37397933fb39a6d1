#include "base/vec.h"

void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, item_size);
}

uint32_t *index_sequence(size_t count)
{
	uint32_t *indices = NEW_ARRAY(uint32_t, count);

	for (size_t i = 0; i < count; i++)
		indices[i] = i;
	return indices;
}

static int by_key(const void *left, const void *right, void *context)
{
	const uint32_t *keys = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return keys && keys[a] != keys[b] ? COMPARE(keys[a], keys[b]) : COMPARE(a, b);
}

void index_sort(uint32_t *indices, size_t count, const uint32_t *keys)
{
	if (count)
		qsort_r(indices, count, sizeof(*indices), by_key, (void *)keys);
}
