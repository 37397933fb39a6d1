#include "fabric/fabric.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

struct fabric *fabric_create(void)
{
	struct fabric *fabric = NEW(struct fabric);

	fabric->manager_port = NO_INDEX;
	return fabric;
}

#define COPY_ITEMS(to, from)                                                                   \
	(VEC_RESERVE(&(to), (from).count), (to).count = (from).count,                          \
	 (from).count ? memcpy((to).items, (from).items, (from).count * sizeof(*(from).items)) \
		      : NULL)

struct fabric *fabric_copy(struct fabric *copy, const struct fabric *fabric)
{
	COPY_ITEMS(copy->nodes, fabric->nodes);
	COPY_ITEMS(copy->ports, fabric->ports);
	COPY_ITEMS(copy->switches, fabric->switches);
	COPY_ITEMS(copy->successions, fabric->successions);
	COPY_ITEMS(copy->virtuals, fabric->virtuals);
	copy->first_virtual = map_clone(&fabric->first_virtual);
	copy->node_by_guid = map_clone(&fabric->node_by_guid);
	copy->port_by_guid = map_clone(&fabric->port_by_guid);
	copy->blobs = intern_clone(&fabric->blobs);
	copy->manager_port = fabric->manager_port;
	return copy;
}

struct fabric *fabric_clone(const struct fabric *fabric)
{
	return fabric_copy(fabric_create(), fabric);
}

void fabric_destroy(struct fabric *fabric)
{
	if (!fabric)
		return;
	VEC_FREE(&fabric->nodes);
	VEC_FREE(&fabric->ports);
	VEC_FREE(&fabric->switches);
	VEC_FREE(&fabric->successions);
	VEC_FREE(&fabric->virtuals);
	map_free(&fabric->first_virtual);
	map_free(&fabric->node_by_guid);
	map_free(&fabric->port_by_guid);
	intern_free(&fabric->blobs);
	free(fabric);
}

/* Appends a node without its ports. */
static uint32_t append_node(struct fabric *fabric, struct node node, struct switch_node abilities)
{
	uint32_t index = fabric->nodes.count;

	node.first_port = fabric->ports.count;
	node.switch_index = NO_INDEX;
	if (node.type == NODE_SWITCH) {
		node.switch_index = fabric->switches.count;
		abilities.node = index;
		VEC_PUSH(&fabric->switches, abilities);
	}
	VEC_PUSH(&fabric->nodes, node);
	return index;
}

uint32_t fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
			 uint8_t port_count, const char *description)
{
	struct node node = {
		.guid = guid,
		.system_guid = guid,
		.type = type,
		.port_count = port_count,
		.partition_cap = type == NODE_SWITCH ? 8 : 128,
	};
	struct switch_node abilities = {
		.lft_cap = LID_UNICAST_MAX + 1,
		.mft_cap = 0x3fff,
		.partition_cap = 32,
		.enhanced_port0 = true,
	};
	struct port port = {
		.peer = NO_INDEX,
		.state = PORT_DOWN,
		.mtu_cap = MTU_4096,
		.vl_cap = VLS_8,
		.vlarb_high_cap = 8,
		.vlarb_low_cap = 8,
		.guid_cap = 1,
	};

	snprintf(node.description, sizeof(node.description), "%s", description);
	assert(fabric_find_node(fabric, guid) == NO_INDEX);
	port.node = append_node(fabric, node, abilities);
	map_put(&fabric->node_by_guid, guid, port.node);
	for (unsigned number = 0; number <= port_count; number++) {
		port.number = number;
		VEC_PUSH(&fabric->ports, port);
	}
	return port.node;
}

void fabric_set_port_guid(struct fabric *fabric, uint32_t index, uint64_t guid)
{
	struct port *port = fabric_port(fabric, index);
	const struct node *node = port_node(fabric, port);

	if (map_get(&fabric->port_by_guid, port->guid) == index)
		map_remove(&fabric->port_by_guid, port->guid);
	port->guid = guid;
	map_put(&fabric->port_by_guid, guid, index);
	if (node->type == NODE_SWITCH)
		FOR_EACH_PORT (other, fabric, node)
			other->guid = guid;
}

/* Puts a virtual port at the end of the fabric, and at the head of its physical port's list. */
static uint32_t append_virtual(struct fabric *fabric, struct port port, struct virtual_port own)
{
	uint32_t physical = fabric_node(fabric, port.node)->first_port + port.number;

	port.virtual_index = fabric->virtuals.count;
	own.port = fabric->ports.count;
	own.next = map_get(&fabric->first_virtual, physical);
	map_put(&fabric->first_virtual, physical, own.port);
	VEC_PUSH(&fabric->ports, port);
	VEC_PUSH(&fabric->virtuals, own);
	return own.port;
}

uint32_t fabric_add_virtual_port(struct fabric *fabric, uint32_t physical, uint16_t vport,
				 uint64_t guid)
{
	const struct port *carrier = fabric_port(fabric, physical);
	uint32_t index = map_get(&fabric->first_virtual, physical);

	while (index != NO_INDEX && fabric_port(fabric, index)->vport != vport)
		index = port_virtual(fabric, fabric_port(fabric, index))->next;
	if (index == NO_INDEX)
		index = append_virtual(fabric,
				       (struct port){ .node = carrier->node,
						      .peer = NO_INDEX,
						      .number = carrier->number,
						      .state = PORT_DOWN,
						      .vport = vport },
				       (struct virtual_port){ 0 });
	fabric_port(fabric, index)->guid = guid;
	map_put(&fabric->port_by_guid, guid, index);
	return index;
}

void fabric_remove_virtual_port(struct fabric *fabric, uint32_t index)
{
	struct port *port = fabric_port(fabric, index);
	struct virtual_port *own = port_virtual(fabric, port);

	if (map_get(&fabric->port_by_guid, port->guid) == index)
		map_remove(&fabric->port_by_guid, port->guid);
	port->guid = port->pkeys = port->lid = 0;
	port->state = PORT_DOWN;
	*own = (struct virtual_port){ .port = index, .next = own->next };
}

struct port *port_next_virtual(const struct fabric *fabric, const struct port *port)
{
	do {
		uint32_t next = port->vport
					? port_virtual(fabric, port)->next
					: map_get(&fabric->first_virtual, port_index(fabric, port));

		if (next == NO_INDEX)
			return NULL;
		port = fabric_port(fabric, next);
	} while (!port->guid);
	return (struct port *)port;
}

void fabric_connect(struct fabric *fabric, uint32_t a, uint32_t b)
{
	assert(fabric_port(fabric, a)->peer == NO_INDEX &&
	       fabric_port(fabric, b)->peer == NO_INDEX);
	fabric_port(fabric, a)->peer = b;
	fabric_port(fabric, b)->peer = a;
}

void fabric_disconnect(struct fabric *fabric, uint32_t index)
{
	struct port *port = fabric_port(fabric, index), *peer = port_peer(fabric, port);

	if (peer)
		port->peer = peer->peer = NO_INDEX;
}

static uint32_t moved_index(const uint32_t *new_index, uint32_t index)
{
	return index == NO_INDEX ? NO_INDEX : new_index[index];
}

/* Renumbering a copy takes a fraction of the time that hashing every key again would. */
static struct map renumbered_map(const struct map *map, const uint32_t *new_index)
{
	struct map copy = map_clone(map);

	MAP_FOREACH (entry, map)
		if (new_index[entry->value] != NO_INDEX)
			copy.entries[entry - map->entries].value = new_index[entry->value];
	MAP_FOREACH (entry, map)
		if (new_index[entry->value] == NO_INDEX)
			map_remove(&copy, entry->key);
	return copy;
}

static void copy_node(struct fabric *to, const struct fabric *from, const struct node *node,
		      const uint32_t *new_port)
{
	struct switch_node abilities = { 0 };

	if (node->type == NODE_SWITCH)
		abilities = from->switches.items[node->switch_index];

	uint32_t index = append_node(to, *node, abilities);
	for (unsigned number = 0; number <= node->port_count; number++) {
		struct port *port = &to->ports.items[to->ports.count++];

		*port = *node_port(from, node, number);
		port->node = index;
		port->peer = moved_index(new_port, port->peer);
	}
}

static void renumber(const struct fabric *fabric, const bool *keep, uint32_t *new_node,
		     uint32_t *new_port)
{
	uint32_t nodes = 0, ports = 0;

	for (uint32_t index = 0; index < fabric->nodes.count; index++) {
		const struct node *node = fabric_node(fabric, index);

		new_node[index] = keep[index] ? nodes++ : NO_INDEX;
		for (unsigned number = 0; number <= node->port_count; number++)
			new_port[node->first_port + number] = keep[index] ? ports++ : NO_INDEX;
	}
}

static void copy_virtual_ports(struct fabric *to, const struct fabric *from,
			       const uint32_t *new_node, uint32_t *new_port)
{
	VEC_FOREACH (own, &from->virtuals) {
		struct port port = *fabric_port(from, own->port);

		port.node = new_node[port.node];
		new_port[own->port] = port.guid && port.node != NO_INDEX
					      ? append_virtual(to, port, *own)
					      : NO_INDEX;
	}
}

struct fabric *fabric_subset(const struct fabric *fabric, const bool *keep, uint32_t *new_index)
{
	return fabric_copy_subset(fabric_create(), fabric, keep, new_index);
}

struct fabric *fabric_copy_subset(struct fabric *subset, const struct fabric *fabric,
				  const bool *keep, uint32_t *new_index)
{
	if (!fabric->nodes.count ||
	    (!fabric->virtuals.count && !memchr(keep, false, fabric->nodes.count))) {
		for (uint32_t node = 0; new_index && node < fabric->nodes.count; node++)
			new_index[node] = node;
		return fabric_copy(subset, fabric);
	}

	SCRATCH uint32_t *own_index = new_index ? NULL : NEW_ARRAY(uint32_t, fabric->nodes.count);
	uint32_t *new_node = new_index ? new_index : own_index;
	SCRATCH uint32_t *new_port = NEW_ARRAY(uint32_t, fabric->ports.count);

	renumber(fabric, keep, new_node, new_port);
	VEC_RESERVE(&subset->nodes, fabric->nodes.count);
	VEC_RESERVE(&subset->ports, fabric->ports.count);
	for (uint32_t node = 0; node < fabric->nodes.count; node++)
		if (keep[node])
			copy_node(subset, fabric, fabric_node(fabric, node), new_port);
	copy_virtual_ports(subset, fabric, new_node, new_port);
	subset->node_by_guid = renumbered_map(&fabric->node_by_guid, new_node);
	subset->port_by_guid = renumbered_map(&fabric->port_by_guid, new_port);
	COPY_ITEMS(subset->successions, fabric->successions);
	subset->blobs = intern_clone(&fabric->blobs);
	subset->manager_port = moved_index(new_port, fabric->manager_port);
	return subset;
}

uint64_t fabric_current_guid(const struct fabric *fabric, uint64_t guid)
{
	VEC_FOREACH (succession, &fabric->successions)
		if (succession->former == guid)
			return succession->current;
	return guid;
}

uint32_t fabric_find_node(const struct fabric *fabric, uint64_t node_guid)
{
	return map_get(&fabric->node_by_guid, node_guid);
}

uint32_t fabric_find_switch(const struct fabric *fabric, uint64_t node_guid)
{
	uint32_t node = fabric_find_node(fabric, node_guid);

	return node == NO_INDEX ? NO_INDEX : fabric_node(fabric, node)->switch_index;
}

uint32_t fabric_find_end_port(const struct fabric *fabric, uint64_t port_guid)
{
	return map_get(&fabric->port_by_guid, port_guid);
}

uint32_t fabric_find_owner(const struct fabric *fabric, uint64_t guid)
{
	uint32_t node = fabric_find_node(fabric, guid), port = fabric_find_end_port(fabric, guid);

	return node == NO_INDEX && port != NO_INDEX ? fabric_port(fabric, port)->node : node;
}

uint32_t fabric_find_port(const struct fabric *fabric, uint64_t node_guid, unsigned number)
{
	uint32_t node = fabric_find_node(fabric, node_guid);

	if (node == NO_INDEX || number > fabric_node(fabric, node)->port_count)
		return NO_INDEX;
	return fabric_node(fabric, node)->first_port + number;
}

uint32_t *fabric_switch_by_port(const struct fabric *fabric)
{
	size_t bytes = fabric->ports.count * sizeof(uint32_t);
	uint32_t *switches = memset(xmalloc(bytes), 0xff, bytes);

	for (uint32_t index = 0; index < fabric->switches.count; index++) {
		const struct node *node = switch_node(fabric, index);

		for (unsigned number = 0; number <= node->port_count; number++)
			switches[node->first_port + number] = index;
	}
	return switches;
}

uint32_t fabric_count_hosts(const struct fabric *fabric)
{
	uint32_t count = 0;

	VEC_FOREACH (node, &fabric->nodes)
		if (node->type != NODE_SWITCH)
			FOR_EACH_PORT (port, fabric, node)
				count += port->peer != NO_INDEX;
	return count;
}

uint16_t fabric_top_lid(const struct fabric *fabric)
{
	unsigned top = 0;

	FOR_EACH_ENDPOINT (port, fabric)
		if (port->lid && port->lid <= LID_UNICAST_MAX)
			top = MAX(top, port->lid + (1u << port->lmc) - 1);
	return MIN(top, LID_UNICAST_MAX);
}

bool node_is_aggregation(const struct node *node)
{
	return node->type == NODE_CA && strstr(node->description, "Aggregation Node");
}
