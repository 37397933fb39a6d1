/* Where in a port's table each P_Key goes. Queue pairs hold indices, not keys, so a key that moves
 * breaks every connection that uses it, and an index that is reused too soon lets an old connection
 * into a new partition. */
#pragma once

#include "fabric/port_tables.h"

typedef VEC(uint16_t) pkey_vec;

struct pkey_wishes {
	pkey_vec keys;	/* each once, and no more than fit */
	uint16_t first; /* the one of them that must be at index 0, or 0 */
};

/* Fills `table`. A key keeps its index in `installed`, even as it turns from full to limited or
 * back; a new one takes an index that was not in use. */
void pkey_table_arrange(const struct pkey_wishes *wishes, struct pkey_table installed,
			unsigned capacity, pkey_vec *table);
