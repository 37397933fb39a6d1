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

void pkey_wishes_drop(struct pkey_wishes *wishes, uint16_t key)
{
	size_t left = 0;

	VEC_FOREACH (each, &wishes->keys)
		if (*each != key)
			wishes->keys.items[left++] = *each;
	wishes->keys.count = left;
	if (wishes->first == key)
		wishes->first = 0;
}

unsigned pkey_home_users(const struct pkey_homes *homes, size_t index)
{
	return homes && index < homes->users.count ? homes->users.items[index] : 0;
}

void pkey_homes_free(struct pkey_homes *homes)
{
	map_free(&homes->by_pkey);
	VEC_FREE(&homes->users);
}

static void place_at_home(const struct pkey_homes *homes, struct pkey_table installed,
			  pkey_vec *waiting, pkey_vec *table)
{
	size_t left = 0;

	VEC_FOREACH (key, waiting) {
		uint32_t home = homes ? map_get(&homes->by_pkey, *key & PKEY_DEFAULT) : NO_INDEX;

		if (same_partition(*key, PKEY_DEFAULT) && !table->items[0])
			table->items[0] = *key;
		else if (home < table->count && !table->items[home] && !key_at(installed, home))
			table->items[home] = *key;
		else
			waiting->items[left++] = *key;
	}
	waiting->count = left;
}

/* One that no partition will want, if there is one. Index 0 comes last: what lands there becomes
 * the host's main IPoIB interface. */
static size_t free_index(const pkey_vec *table, struct pkey_table installed,
			 const struct pkey_homes *homes)
{
	size_t best = 0, least_cost = SIZE_MAX;

	for (size_t index = 1; index < table->count && least_cost; index++) {
		size_t cost = 2 * !!key_at(installed, index) + !!pkey_home_users(homes, index);

		if (!table->items[index] && cost < least_cost) {
			least_cost = cost;
			best = index;
		}
	}
	return best;
}

void pkey_table_arrange(const struct pkey_wishes *wishes, struct pkey_table installed,
			unsigned capacity, pkey_vec *table)
{
	SCRATCH pkey_vec waiting = { 0 };

	table->count =
		MIN(capacity, MAX(installed.count, wishes->homes ? wishes->homes->users.count : 0) +
				      wishes->keys.count + 1);
	VEC_RESERVE(table, table->count);
	memset(table->items, 0, table->count * sizeof(*table->items));
	table->items[0] = wishes->first;
	VEC_FOREACH (key, &wishes->keys)
		if (*key != wishes->first)
			VEC_PUSH(&waiting, *key);
	place_as_in(installed, UINT16_MAX, &waiting, table);
	place_as_in(installed, PKEY_DEFAULT, &waiting, table);
	place_at_home(wishes->homes, installed, &waiting, table);
	VEC_FOREACH (key, &waiting)
		table->items[free_index(table, installed, wishes->homes)] = *key;
}
