#include "base/vec.h"

void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, item_size);
}
