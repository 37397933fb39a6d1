#include "sm/tables/port_blocks.h"

enum { VLARB_PER_BLOCK = 32 };

/* A switch writes a map for each input then, which takes it long. */
#define TIME_FOR_EVERY_INPUT (300 * MILLISECONDS)

unsigned external_number(const struct sm *sm, uint32_t port)
{
	return live_node(sm, port)->type == NODE_SWITCH ? live_port(sm, port)->number : 0;
}

unsigned encode_pkeys(const struct sm *sm, uint32_t port, struct pkey_table table, unsigned block,
		      struct mad_request *request, uint8_t *data)
{
	unsigned first = block * PKEYS_PER_BLOCK;
	unsigned end =
		MIN(first + PKEYS_PER_BLOCK, port_pkey_capacity(sm->live, live_port(sm, port)));

	request->attribute = UMAD_SM_ATTR_PKEY_TABLE;
	request->modifier = external_number(sm, port) << 16 | block;
	for (unsigned at = first; at < MIN(end, table.count); at++)
		put_be16(data + (at - first) * sizeof(*table.keys), table.keys[at]);
	return end > first ? (end - first) * sizeof(*table.keys) : 0;
}

unsigned encode_vlarb(const struct sm *sm, uint32_t index, const struct qos_table *table,
		      unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct port *port = live_port(sm, index);
	bool high = block >= VLARB_BLOCKS / 2;
	unsigned first = block % 2 * VLARB_PER_BLOCK,
		 capacity = high ? port->vlarb_high_cap : port->vlarb_low_cap;

	if (port->vl_cap <= VLS_1 || capacity <= first)
		return 0;

	unsigned length = MIN(capacity - first, VLARB_PER_BLOCK) * sizeof(struct vlarb_entry);
	request->attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
	request->modifier = (block + 1) << 16 | external_number(sm, index);
	memcpy(data, (high ? table->high : table->low) + first, length);
	return length;
}

unsigned encode_sl_to_vl(const struct sm *sm, uint32_t port, const uint8_t *sl_to_vl,
			 unsigned input, struct mad_request *request, uint8_t *data)
{
	unsigned number = external_number(sm, port);

	/* A switch's external ports always map; the capability bit speaks for end ports. */
	if (!number && (input || !(live_port(sm, port)->capabilities & CAP_SL_MAPPING)))
		return 0;
	request->attribute = UMAD_SM_ATTR_SLVL_TABLE;
	request->modifier = input << 8 | number;
	request->delay = input == EVERY_INPUT ? TIME_FOR_EVERY_INPUT : 0;
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		data[sl / 2] |= sl_to_vl[sl] << (sl % 2 ? 0 : 4);
	return SL2VL_BYTES;
}
