/* The nodes and cables of a replay. */
#include "base/bytes.h"
#include "past/replay.h"

static bool cable_is_sound(const uint8_t *head, const uint8_t *cable)
{
	return cable[CABLE_AT_PORT] && cable[CABLE_AT_PORT] <= head[NODE_AT_PORTS] &&
	       cable[CABLE_AT_LMC] < 8 && cable[CABLE_AT_RATE + 1] < SPEED_COUNT &&
	       cable[CABLE_AT_POSSIBLE_RATE + 1] < SPEED_COUNT;
}

struct stored_node stored_node_of(struct archive *archive, sqlite3_stmt *row)
{
	const uint8_t *head = sqlite3_column_blob(row, 1);
	size_t length = sqlite3_column_bytes(row, 1);
	struct stored_node node = { sqlite3_column_int64(row, 0) };
	const uint8_t *nul = length > NODE_HEAD_BYTES
				     ? memchr(head + NODE_HEAD_BYTES, 0, length - NODE_HEAD_BYTES)
				     : NULL;
	bool is_sound = nul && head[NODE_AT_TYPE] >= NODE_CA && head[NODE_AT_TYPE] <= NODE_ROUTER &&
			head[NODE_AT_PORTS] <= MAX_PORTS &&
			(head + length - nul - 1) % CABLE_BYTES == 0;

	for (const uint8_t *at = is_sound ? nul + 1 : NULL; is_sound && at < head + length;
	     at += CABLE_BYTES)
		is_sound = cable_is_sound(head, at);
	if (is_sound)
		return (struct stored_node){ node.guid, head, nul + 1, head + length,
					     (const char *)head + NODE_HEAD_BYTES };
	if (length)
		archive_note_corruption(archive, "a node");
	return node;
}

static void unplug(struct fabric *fabric, uint32_t node)
{
	FOR_EACH_PORT (port, fabric, fabric_node(fabric, node))
		port->state = 0;
}

/* One whose ports have been split comes back as another node. */
static void take_node(struct fabric *fabric, struct stored_node stored)
{
	uint32_t index = fabric_find_node(fabric, stored.guid);

	if (index != NO_INDEX)
		unplug(fabric, index);
	if (!stored.head)
		return;
	if (index == NO_INDEX || fabric_node(fabric, index)->type != stored.head[NODE_AT_TYPE] ||
	    fabric_node(fabric, index)->port_count != stored.head[NODE_AT_PORTS]) {
		map_remove(&fabric->node_by_guid, stored.guid);
		index = fabric_add_node(fabric, stored.head[NODE_AT_TYPE], stored.guid,
					stored.head[NODE_AT_PORTS], stored.description);
		unplug(fabric, index);
	}

	struct node *node = fabric_node(fabric, index);
	node->vendor_id = get_be32(stored.head + NODE_AT_VENDOR);
	node->device_id = get_be16(stored.head + NODE_AT_DEVICE);
	node->mapped_name =
		intern_add(&fabric->blobs, stored.description, strlen(stored.description));
}

static void take_cables(struct fabric *fabric, struct stored_node stored)
{
	for (const uint8_t *at = stored.cables; at != stored.end; at += CABLE_BYTES) {
		uint32_t near = fabric_find_port(fabric, stored.guid, at[CABLE_AT_PORT]),
			 far = fabric_find_port(fabric, get_be64(at + CABLE_AT_PEER),
						at[CABLE_AT_PEER_PORT]);

		if (near == NO_INDEX || far == NO_INDEX)
			continue;

		struct port *port = fabric_port(fabric, near);
		port->peer = far;
		port->state = at[CABLE_AT_IS_UP] ? PORT_ACTIVE : PORT_DOWN;
		port->lid = get_be16(at + CABLE_AT_LID);
		port->lmc = at[CABLE_AT_LMC];
		port->rate = (struct link_rate){ at[CABLE_AT_RATE], at[CABLE_AT_RATE + 1] };
		port->best_rate = (struct link_rate){ at[CABLE_AT_POSSIBLE_RATE],
						      at[CABLE_AT_POSSIBLE_RATE + 1] };
	}
}

bool replay_nodes(struct replay *replay, int64_t layout, bool is_whole)
{
	struct archive *archive = replay->archive;
	struct fabric *fabric = replay->fabric;
	STATEMENT(nodes, archive, "SELECT guid, data FROM nodes WHERE layout = ?");
	bool any = false;

	for (uint32_t node = 0; is_whole && node < fabric->nodes.count; node++)
		unplug(fabric, node);
	FOR_EACH_ROW (archive, nodes, layout) {
		take_node(fabric, stored_node_of(archive, nodes));
		any = true;
	}
	FOR_EACH_ROW (archive, nodes, layout)
		take_cables(fabric, stored_node_of(archive, nodes));
	while (replay->last_spell.count < fabric->ports.count)
		VEC_PUSH(&replay->last_spell, NO_INDEX);
	return any;
}
