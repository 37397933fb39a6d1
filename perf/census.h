/* The inventory: what should be there. That is every node and cable that has been seen, until
 * something else takes its place or it is retired. A census holds it against one subnet. Immutable,
 * and shared between threads by counting references. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "fabric/subnet.h"

struct census {
	atomic_uint references;
	struct subnet *subnet; /* NULL for one that was read from records */
	/* The subnet's fabric, with the same indices, and after those whatever is missing. A
	 * missing adapter's cable may lead one way only, to a port that another node has been moved
	 * to. */
	struct fabric *fabric;
	uint32_t *missing_since; /* by port: seconds from 1970 if its cable is missing, or else 0 */
	uint32_t oldest;	 /* of those, or 0 */
};

/* The maps go by port_key(), with port 0 for a whole node. */
struct census_rules {
	usec_t forget_after;
	struct map retired; /* when, in seconds from 1970 */
	struct map drained;
};

static inline uint64_t port_key(uint64_t node_guid, unsigned number)
{
	return hash_mix(node_guid) + number;
}

/* `before` may be NULL. */
struct census *census_take(const struct census *before, struct subnet *subnet, usec_t wall,
			   const struct census_rules *rules);
struct census *census_retain(struct census *census);
void census_release(struct census *census);

static inline bool census_misses_node(const struct census *census, const struct node *node)
{
	return node >= census->fabric->nodes.items + census->subnet->fabric->nodes.count;
}

static inline uint32_t census_missing_since(const struct census *census, const struct port *port)
{
	return census->missing_since[port_index(census->fabric, port)];
}

/* A node as it is stored. A cable is stored once, with a host's end or else the lower GUID's. */
struct census_entry {
	uint64_t guid;
	uint8_t type, port_count; /* the type is 0 for a node that is to be erased */
	uint32_t vendor_id;
	uint16_t device_id;
	const char *cables; /* "-", or PORT:GUID:PORT[@SINCE] with commas between */
	const char *description;
};

typedef VEC(struct census_entry) census_entry_vec;

struct census *census_from_entries(const census_entry_vec *entries);
/* Appends the entries that differ, with their texts in the arena. */
void census_changes(const struct census *before, const struct census *after,
		    census_entry_vec *changes, struct arena *arena);
bool census_cables_are_sound(const char *cables);
