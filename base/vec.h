/* Growable arrays. A zeroed one is empty. Growing moves the items, so keep indices,
 * not pointers. */
#pragma once

#include "base/alloc.h"

#define VEC(type)                    \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

#define typeof __typeof__

/* Returns `items`, moved if need be so that it holds at least `wanted` of them. */
ALLOCATES void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define VEC_RESERVE(vec, wanted) \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, wanted, sizeof(*(vec)->items)))

/* Variadic, so that the item can be a compound literal. It must not refer to the array itself. */
#define VEC_PUSH(vec, ...) \
	(VEC_RESERVE(vec, (vec)->count + 1), (vec)->items[(vec)->count++] = (__VA_ARGS__))

/* Takes constant time: the last item fills the gap. */
#define VEC_REMOVE(vec, index) \
	((vec)->items[index] = (vec)->items[(vec)->count - 1], (vec)->count--)

#define VEC_SORT(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* `item` points at each one in turn. The array must not grow meanwhile. */
#define VEC_FOREACH(item, vec)                             \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

typedef VEC(uint32_t) index_vec;

/* The indices from 0 to count - 1, for the caller to free. */
ALLOCATES uint32_t *index_sequence(size_t count);

/* Sorts indices by keys[index], and those with equal keys by themselves. `keys` may be NULL. */
void index_sort(uint32_t *indices, size_t count, const uint32_t *keys);
