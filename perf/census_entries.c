/* A census as it is stored, and back. */
#include "base/text.h"
#include "fabric/names.h"
#include "perf/census.h"

#include <inttypes.h>

#define NO_CABLES "-"

struct stored_cable {
	uint64_t peer;
	unsigned long port, peer_port, since;
};

/* Moves the cursor past it, and its comma. */
static bool read_cable(const char **cursor, struct stored_cable *cable)
{
	char *at;

	cable->port = strtoul(*cursor, &at, 10);
	cable->peer = *at == ':' ? strtoull(at + 1, &at, 16) : 0;
	cable->peer_port = *at == ':' ? strtoul(at + 1, &at, 10) : 0;
	cable->since = *at == '@' ? strtoul(at + 1, &at, 10) : 0;
	*cursor = at + (*at == ',');
	return cable->peer && cable->port && cable->port <= MAX_PORTS && cable->peer_port &&
	       cable->peer_port <= MAX_PORTS && cable->since < UINT32_MAX && (!*at || *at == ',');
}

bool census_cables_are_sound(const char *cables)
{
	if (!strcmp(cables, NO_CABLES))
		return true;
	while (read_cable(&cables, &(struct stored_cable){ 0 }))
		if (!*cables)
			return true;
	return false;
}

/* Entries are written a few at a time, so two may disagree. The first then counts. An adapter's
 * missing cables are laid `last`, and one way only if their place is taken. */
static void lay_cables(struct census *census, const struct census_entry *entry, bool last)
{
	struct fabric *fabric = census->fabric;
	struct stored_cable cable;

	for (const char *at = entry->cables; read_cable(&at, &cable);) {
		uint32_t near = fabric_find_port(fabric, entry->guid, cable.port),
			 far = fabric_find_port(fabric, cable.peer, cable.peer_port);

		if (near == NO_INDEX || far == NO_INDEX || near == far ||
		    fabric_port(fabric, near)->peer != NO_INDEX ||
		    last != (entry->type == NODE_CA && cable.since))
			continue;
		if (fabric_port(fabric, far)->peer == NO_INDEX) {
			fabric_connect(fabric, near, far);
			census->missing_since[near] = census->missing_since[far] = cable.since;
		} else if (last) {
			fabric_port(fabric, near)->peer = far;
			census->missing_since[near] = cable.since;
		}
	}
}

struct census *census_from_entries(const census_entry_vec *entries)
{
	struct census *census = NEW(struct census);
	struct fabric *fabric = census->fabric = fabric_create();

	census->references = 1;
	VEC_FOREACH (entry, entries) {
		if (fabric_find_node(fabric, entry->guid) != NO_INDEX)
			continue;

		uint32_t index = fabric_add_node(fabric, entry->type, entry->guid,
						 entry->port_count, entry->description);
		struct node *node = fabric_node(fabric, index);

		node->vendor_id = entry->vendor_id;
		node->device_id = entry->device_id;
		node->last_name =
			intern_add(&fabric->blobs, entry->description, strlen(entry->description));
	}
	census->missing_since = NEW_ARRAY(uint32_t, fabric->ports.count);
	VEC_FOREACH (entry, entries)
		lay_cables(census, entry, false);
	VEC_FOREACH (entry, entries)
		if (strchr(entry->cables, '@'))
			lay_cables(census, entry, true);
	return census;
}

static bool stores_cable(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	if (!peer)
		return false;
	if (peer->peer != port_index(fabric, port))
		return true;
	if (port_is_host(fabric, port) != port_is_host(fabric, peer))
		return port_is_host(fabric, port);
	return port->node == peer->node
		       ? port < peer
		       : port_node(fabric, port)->guid < port_node(fabric, peer)->guid;
}

static uint64_t digest_of(const struct census *census, const struct node *node)
{
	const struct fabric *fabric = census->fabric;
	char description[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	text_printable(description, sizeof(description), node_own_description(fabric, node));

	uint64_t digest = hash_bytes(description, strlen(description)) +
			  ((uint64_t)node->device_id << 16 | node->port_count << 8 | node->type);
	FOR_EACH_PORT (port, fabric, node) {
		if (!stores_cable(fabric, port))
			continue;

		const struct port *peer = port_peer(fabric, port);
		digest = hash_mix(digest + port_key(port_node(fabric, peer)->guid, peer->number));
		digest = hash_mix(digest + ((uint64_t)census_missing_since(census, port) << 8 |
					    port->number));
	}
	return digest;
}

static const char *cables_text(const struct census *census, const struct node *node,
			       struct arena *arena)
{
	const struct fabric *fabric = census->fabric;
	char text[MAX_PORTS * sizeof("254:0123456789abcdef:254@4294967295")] = NO_CABLES;
	char *end = text;

	FOR_EACH_PORT (port, fabric, node) {
		if (!stores_cable(fabric, port))
			continue;

		const struct port *peer = port_peer(fabric, port);
		end += sprintf(end, "%s%u:%" PRIx64 ":%u", end > text ? "," : "", port->number,
			       port_node(fabric, peer)->guid, peer->number);
		if (census_missing_since(census, port))
			end += sprintf(end, "@%u", census_missing_since(census, port));
	}
	return arena_strdup(arena, text);
}

static struct census_entry entry_of(const struct census *census, const struct node *node,
				    struct arena *arena)
{
	char description[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	text_printable(description, sizeof(description),
		       node_own_description(census->fabric, node));
	return (struct census_entry){ node->guid,
				      node->type,
				      node->port_count,
				      node->vendor_id,
				      node->device_id,
				      cables_text(census, node, arena),
				      arena_strdup(arena, description) };
}

void census_changes(const struct census *before, const struct census *after,
		    census_entry_vec *changes, struct arena *arena)
{
	VEC_FOREACH (node, &after->fabric->nodes) {
		uint32_t was = fabric_find_node(before->fabric, node->guid);

		if (was == NO_INDEX ||
		    digest_of(before, fabric_node(before->fabric, was)) != digest_of(after, node))
			VEC_PUSH(changes, entry_of(after, node, arena));
	}
	VEC_FOREACH (node, &before->fabric->nodes)
		if (fabric_find_node(after->fabric, node->guid) == NO_INDEX)
			VEC_PUSH(changes, (struct census_entry){ node->guid });
}
