/* Where in a port's table each P_Key goes. Queue pairs hold indices, not keys, so a key that moves
 * breaks every connection that uses it, and an index that is reused too soon lets an old connection
 * into a new partition. */
#pragma once

#include "fabric/port_tables.h"

typedef VEC(uint16_t) pkey_vec;

/* The index that each partition should have on all its members. */
struct pkey_homes {
	struct map by_pkey;
	index_vec users; /* by index: how many partitions have it */
};

struct pkey_wishes {
	pkey_vec keys;			/* each once; to be arranged, no more than fit */
	uint16_t first;			/* the one of them that must be at index 0, or 0 */
	const struct pkey_homes *homes; /* may be NULL */
};

static inline struct pkey_table wished_keys(const struct pkey_wishes *wishes)
{
	return (struct pkey_table){ wishes->keys.items, wishes->keys.count };
}

/* Takes that very key out, if it is there, and keeps the others in order. */
void pkey_wishes_drop(struct pkey_wishes *wishes, uint16_t key);
unsigned pkey_home_users(const struct pkey_homes *homes, size_t index);
void pkey_homes_free(struct pkey_homes *homes);

/* Fills `table`. A key keeps its index in `installed`, even as it turns from full to limited or
 * back; a new one takes an index that was not in use, its partition's own if it can. */
void pkey_table_arrange(const struct pkey_wishes *wishes, struct pkey_table installed,
			unsigned capacity, pkey_vec *table);
