/* The tables of a port: P_Keys, alias GUIDs, the SL-to-VL map and VL arbitration. */
#include "sma/agent.h"

enum {
	PKEYS_PER_BLOCK = 32,
	GUIDS_PER_BLOCK = 8,
	VLARB_PER_BLOCK = 32,
	VLARB_BLOCKS = 4,
	MAP_BYTES = 8, /* a nibble for each SL */
	ALL_OUTPUTS = 1 << 16,
	ALL_INPUTS = 1 << 17,
};

/* A switch's tables are addressed by port; any other node's are those of the arrival port. */
static unsigned table_port(const struct request *request, unsigned in_modifier)
{
	return request->node->type == SMA_SWITCH ? in_modifier : request->port;
}

unsigned sma_pkey_capacity(const struct sma_node *node, unsigned port)
{
	return sma_is_end_port(node, port) ? node->abilities.partition_cap
					   : node->abilities.enforcement_cap;
}

/* Until it is first written, a port is a full member of the default partition. */
static const uint8_t first_pkey[] = { 0xff, 0xff };

static uint16_t entry_of(const struct sma_table *table, unsigned capacity, unsigned index)
{
	if (index >= capacity)
		return 0;
	if (!table->size)
		return index ? 0 : get_be16(first_pkey);
	return 2 * index + 2 <= table->size ? get_be16(table->bytes + 2 * index) : 0;
}

static int match(const struct sma_table *table, unsigned capacity, uint16_t pkey)
{
	unsigned written = MAX(table->size / 2, 1);
	int limited = -1;

	for (unsigned index = 0; index < written && (pkey & ~PKEY_FULL_MEMBER); index++) {
		uint16_t entry = entry_of(table, capacity, index);

		if (entry == (pkey | PKEY_FULL_MEMBER))
			return (int)index;
		if ((entry | PKEY_FULL_MEMBER) == pkey && limited < 0)
			limited = (int)index;
	}
	return limited;
}

uint16_t sma_pkey(const struct sma_node *node, unsigned port, unsigned index)
{
	return entry_of(&node->ports[port].pkeys, sma_pkey_capacity(node, port), index);
}

int sma_match_pkey(const struct sma_node *node, unsigned port, uint16_t pkey)
{
	return match(&node->ports[port].pkeys, sma_pkey_capacity(node, port), pkey);
}

uint16_t sma_vport_pkey(const struct sma_node *node, unsigned port, unsigned index, unsigned entry)
{
	return entry_of(sma_vport_pkeys(node, port, index), node->abilities.partition_cap, entry);
}

int sma_vport_match_pkey(const struct sma_node *node, unsigned port, unsigned index, uint16_t pkey)
{
	return match(sma_vport_pkeys(node, port, index), node->abilities.partition_cap, pkey);
}

uint16_t sma_pkey_table(struct request *request)
{
	struct sma_node *node = request->node;
	unsigned port = table_port(request, request->header.modifier >> 16);
	unsigned block = request->header.modifier & 0xffff, first = block * PKEYS_PER_BLOCK;

	if (port > node->port_count || first >= sma_pkey_capacity(node, port))
		return STATUS_INVALID;

	struct sma_table *table = &node->ports[port].pkeys;
	if (!table->size)
		sma_table_write(table, 0, first_pkey, sizeof(first_pkey), 0);
	if (sma_table_access(request, table, block, 2 * (sma_pkey_capacity(node, port) - first), 0))
		sma_tell_driver(node, port, SMA_EVENT_PKEY);
	return STATUS_OK;
}

uint64_t sma_guid(const struct sma_node *node, unsigned port, unsigned index)
{
	const struct sma_end_port *end = sma_end_port(node, port);
	uint8_t guid[sizeof(uint64_t)];

	sma_table_read(&end->guids, index * sizeof(guid), guid, sizeof(guid), 0);
	return index ? get_be64(guid) : end->guid;
}

uint16_t sma_guid_info(struct request *request)
{
	struct sma_node *node = request->node;
	struct sma_end_port *end = sma_end_port(node, request->port);
	size_t block = request->header.modifier, first = block * GUIDS_PER_BLOCK;

	if (first >= node->abilities.guid_cap)
		return STATUS_INVALID;
	if (!block) /* the port's own GUID is read-only, and is not kept in the table */
		put_be64(request->data, 0);
	if (sma_table_access(request, &end->guids, block,
			     (node->abilities.guid_cap - first) * sizeof(uint64_t), 0))
		sma_tell_driver(node, sma_end_number(node, request->port), SMA_EVENT_GID);
	if (!block)
		put_be64(request->data, end->guid);
	return STATUS_OK;
}

static uint8_t map_entry(const uint8_t *map, unsigned sl)
{
	return sl % 2 ? map[sl / 2] & 0xf : map[sl / 2] >> 4;
}

/* An output port holds one map for all inputs until they differ, and then one for each. */
static void read_map(const struct sma_node *node, unsigned in, unsigned out, uint8_t *map)
{
	const struct sma_table *table = &node->ports[out].sl_to_vl;
	unsigned vls = vl_count(sma_vl_cap(node, out));

	if (table->size)
		sma_table_read(table, table->size > MAP_BYTES ? in * MAP_BYTES : 0, map, MAP_BYTES,
			       0);
	else
		for (unsigned i = 0; i < MAP_BYTES; i++)
			map[i] = (2 * i % vls) << 4 | (2 * i + 1) % vls;
}

static void write_shared_map(struct sma_node *node, unsigned out, const uint8_t *map)
{
	sma_table_free(&node->ports[out].sl_to_vl);
	sma_table_write(&node->ports[out].sl_to_vl, 0, map, MAP_BYTES, 0);
}

static void write_map(struct sma_node *node, unsigned in, unsigned out, const uint8_t *map)
{
	struct sma_table *table = &node->ports[out].sl_to_vl;
	uint8_t held[MAP_BYTES];

	read_map(node, in, out, held);
	if (!memcmp(held, map, MAP_BYTES))
		return;
	if (table->size <= MAP_BYTES)
		for (int each = node->port_count; each >= 0; each--)
			sma_table_write(table, each * MAP_BYTES, held, MAP_BYTES, 0);
	sma_table_write(table, in * MAP_BYTES, map, MAP_BYTES, 0);
}

uint8_t sma_sl_to_vl(const struct sma_node *node, unsigned in, unsigned out, unsigned sl)
{
	uint8_t map[MAP_BYTES];

	read_map(node, in, out, map);
	return map_entry(map, sl);
}

static bool map_is_operational(const struct sma_port *port, const uint8_t *map)
{
	for (unsigned sl = 0; sl < 2 * MAP_BYTES; sl++)
		if (map_entry(map, sl) != SMA_VL_DROP && map_entry(map, sl) >= vl_count(port->vls))
			return false;
	return true;
}

uint16_t sma_sl_to_vl_table(struct request *request)
{
	struct sma_node *node = request->node;
	bool is_switch = node->type == SMA_SWITCH;
	uint32_t modifier = is_switch ? request->header.modifier : ALL_INPUTS | request->port;
	unsigned in = modifier >> 8 & 0xff, out = modifier & 0xff;
	bool all_outputs = modifier & ALL_OUTPUTS, all_inputs = modifier & ALL_INPUTS;

	if (!is_switch && !(node->abilities.capabilities & CAP_SL_MAPPING))
		return STATUS_UNSUPPORTED;
	if (in > node->port_count || out > node->port_count ||
	    (is_switch && (all_outputs || all_inputs) && !node->abilities.optimized_sl_to_vl))
		return STATUS_INVALID;
	if (request->is_set) {
		/* A map for all outputs is taken as it is, since they may differ in their VLs. */
		if (!all_outputs && !map_is_operational(&node->ports[out], request->data))
			return STATUS_INVALID;
		for (unsigned each = all_outputs ? 0 : out;
		     each <= (all_outputs ? node->port_count : out); each++)
			if (all_inputs)
				write_shared_map(node, each, request->data);
			else
				write_map(node, in, each, request->data);
	}
	memset(request->data, 0, SMP_DATA_BYTES);
	read_map(node, in, out, request->data);
	return STATUS_OK;
}

usec_t sma_extra_time(const struct sma_node *node, const struct mad_header *header)
{
	const struct sma_answer *recorded = sma_recorded_answer(node, header, true);
	usec_t ports = node->port_count + 1, time = recorded ? recorded->time : 0;

	if (header->attribute != UMAD_SM_ATTR_SLVL_TABLE || header->method != UMAD_METHOD_SET)
		return time;
	return time + node->abilities.map_time * (header->modifier & ALL_INPUTS ? ports : 1) *
			      (header->modifier & ALL_OUTPUTS ? ports : 1);
}

void sma_lose_qos(struct sma_node *node, unsigned port)
{
	if (!node->abilities.strict_links)
		return;
	sma_table_free(&node->ports[port].sl_to_vl);
	sma_table_free(&node->ports[port].vlarb);
}

uint16_t sma_vlarb_table(struct request *request)
{
	struct sma_node *node = request->node;
	const struct sma_abilities *abilities = &node->abilities;
	unsigned port = table_port(request, request->header.modifier & 0xffff);
	unsigned block = (request->header.modifier >> 16) - 1;
	unsigned first = block % 2 * VLARB_PER_BLOCK;
	unsigned capacity = block < 2 ? abilities->vlarb_low_cap : abilities->vlarb_high_cap;

	if (sma_vl_cap(node, port) == VLS_1)
		return STATUS_UNSUPPORTED;
	if (port > node->port_count || sma_is_base_port0(node, port) || block >= VLARB_BLOCKS ||
	    first >= capacity)
		return STATUS_INVALID;
	sma_table_access(request, &node->ports[port].vlarb, block, 2 * (capacity - first), 0);
	return STATUS_OK;
}
