#include "plan/pkey_tables.h"

static uint16_t key_at(struct pkey_table table, size_t index)
{
	return index < table.count && (table.keys[index] & PKEY_DEFAULT) ? table.keys[index] : 0;
}

/* Places those of `waiting` that `model` has at a free index, and leaves the others in it. */
static void place_as_in(struct pkey_table model, uint16_t compared_bits, pkey_vec *waiting,
			pkey_vec *table)
{
	size_t left = 0, end = MIN(model.count, table->count);

	VEC_FOREACH (key, waiting) {
		size_t index = 0;

		while (index < end &&
		       (table->items[index] || ((model.keys[index] ^ *key) & compared_bits)))
			index++;
		if (index < end)
			table->items[index] = *key;
		else
			waiting->items[left++] = *key;
	}
	waiting->count = left;
}

/* Index 0 comes last: what lands there becomes the host's main IPoIB interface. */
static size_t free_index(const pkey_vec *table, struct pkey_table installed, uint16_t key)
{
	if ((key & PKEY_DEFAULT) == PKEY_DEFAULT && !table->items[0])
		return 0;
	for (size_t index = 1; index < table->count; index++)
		if (!table->items[index] && !key_at(installed, index))
			return index;
	for (size_t index = 1; index < table->count; index++)
		if (!table->items[index])
			return index;
	return 0;
}

void pkey_table_arrange(const struct pkey_wishes *wishes, struct pkey_table installed,
			unsigned capacity, pkey_vec *table)
{
	SCRATCH pkey_vec waiting = { 0 };

	table->count = MIN(capacity, installed.count + wishes->keys.count + 1);
	VEC_RESERVE(table, table->count);
	memset(table->items, 0, table->count * sizeof(*table->items));
	table->items[0] = wishes->first;
	VEC_FOREACH (key, &wishes->keys)
		if (*key != wishes->first)
			VEC_PUSH(&waiting, *key);
	place_as_in(installed, UINT16_MAX, &waiting, table);
	place_as_in(installed, PKEY_DEFAULT, &waiting, table);

	VEC_FOREACH (key, &waiting)
		table->items[free_index(table, installed, *key)] = *key;
}
