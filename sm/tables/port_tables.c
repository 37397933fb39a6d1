/* Writes a port's P_Key table and its QoS tables, a block at a time. */
#include "fabric/port_tables.h"
#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "sm/apply/apply.h"

enum { VLARB_BLOCKS = 4, VLARB_PER_BLOCK = 32, SL2VL_BYTES = SERVICE_LEVELS / 2 };
enum { SL2VL_ALL_INPUTS = 1 << 17 };

static bool is_external(const struct sm *sm, uint32_t port)
{
	return port != watch_of(sm, port)->agent->port;
}

static void encode_pkeys(struct pkey_table table, unsigned block, uint8_t *data)
{
	for (unsigned i = 0, at = block * PKEYS_PER_BLOCK; i < PKEYS_PER_BLOCK; i++, at++)
		put_be16(data + i * sizeof(uint16_t), at < table.count ? table.keys[at] : 0);
}

static void took_pkeys(struct sm *sm, const struct errand *errand, const struct mad_result *result)
{
	struct port_watch *watch = watch_of(sm, errand->port);
	unsigned block = result->modifier & 0xffff;
	bool is_set = result->method == UMAD_METHOD_SET;

	if (result->outcome == MAD_REFUSED && !is_external(sm, errand->port)) {
		problem_raise(sm, errand->port, PROBLEM_UNWRITABLE, &errand->smp,
			      "%s refuses its P_Key table (status 0x%x)",
			      port_label(sm->live, live_port(sm, errand->port)).text,
			      result->status);
	} else if (result->outcome == MAD_REFUSED) {
		watch->takes_no_pkeys = true;
		note_once(sm, NOTE_PKEYS, errand->port, "take a P_Key table");
	} else if (result->outcome == MAD_ANSWERED) {
		absorb_pkeys(sm, errand->port, block, is_set ? errand->smp.data : result->data);
		watch->pkey_blocks_read = MAX(watch->pkey_blocks_read, block + 1);
	} else if (is_set) {
		/* It may have landed, and the next plan may want the old contents. */
		watch->pkey_blocks_read = 0;
		if (!is_external(sm, errand->port))
			agent_need(sm, errand->agent, NEED_PKEYS);
	}
}

bool write_pkeys(struct sm *sm, uint32_t index, const struct port *wanted)
{
	const struct port *port = live_port(sm, index);
	const struct port_watch *watch = watch_of(sm, index);

	if (!wanted->pkeys || watch->takes_no_pkeys)
		return false;

	struct pkey_table held = port_pkeys(sm->live, port),
			  table = port_pkeys(sm->apply->wanted->fabric, wanted);
	unsigned capacity = port_pkey_capacity(sm->live, port);
	struct smp smp = { UMAD_METHOD_GET, UMAD_SM_ATTR_PKEY_TABLE,
			   is_external(sm, index) ? port->number << 16 : 0 };

	if (is_external(sm, index) && watch->pkey_blocks_read * PKEYS_PER_BLOCK < capacity) {
		smp.modifier |= watch->pkey_blocks_read;
		send_write(sm, watch->agent, index, smp, took_pkeys);
		return true;
	}
	for (unsigned at = 0; at < MIN(capacity, MAX(held.count, table.count)); at++)
		if ((at < held.count ? held.keys[at] : 0) !=
		    (at < table.count ? table.keys[at] : 0)) {
			smp.method = UMAD_METHOD_SET;
			smp.modifier |= at / PKEYS_PER_BLOCK;
			encode_pkeys(table, at / PKEYS_PER_BLOCK, smp.data);
			send_write(sm, watch->agent, index, smp, took_pkeys);
			return true;
		}
	return false;
}

/* One block of a port's QoS tables. */
struct qos_item {
	struct smp smp;
	unsigned length; /* 0 if the port has no such block */
};

static struct qos_item vlarb_item(const struct sm *sm, uint32_t index,
				  const struct qos_table *table, unsigned block)
{
	const struct port *port = live_port(sm, index);
	bool high = block >= VLARB_BLOCKS / 2;
	unsigned first = block % 2 * VLARB_PER_BLOCK,
		 capacity = high ? port->vlarb_high_cap : port->vlarb_low_cap;
	unsigned count = port->vl_cap > VLS_1 && capacity > first
				 ? MIN(capacity - first, VLARB_PER_BLOCK)
				 : 0;
	struct qos_item item = {
		{ UMAD_METHOD_SET, UMAD_SM_ATTR_VL_ARB_TABLE,
		  (block + 1) << 16 | (is_external(sm, index) ? port->number : 0) },
		count * sizeof(struct vlarb_entry),
	};

	memcpy(item.smp.data, (high ? table->high : table->low) + first, item.length);
	return item;
}

static bool maps_all_inputs_at_once(const struct sm *sm, const struct agent *agent)
{
	return mad_get_field(agent_switch(sm, agent)->info, 0, IB_SW_OPT_SLTOVL_MAPPING_F);
}

static unsigned sl2vl_items(const struct sm *sm, uint32_t port)
{
	const struct agent *agent = watch_of(sm, port)->agent;

	/* A switch's external ports always map; the capability bit speaks for end ports. */
	if (!is_external(sm, port))
		return !!(live_port(sm, port)->capabilities & CAP_SL_MAPPING);
	return maps_all_inputs_at_once(sm, agent) ? 1 : agent_node(sm, agent)->port_count + 1u;
}

static struct qos_item sl2vl_item(const struct sm *sm, uint32_t port, const struct qos_table *table,
				  unsigned input)
{
	struct qos_item item = { { UMAD_METHOD_SET, UMAD_SM_ATTR_SLVL_TABLE }, SL2VL_BYTES };

	if (is_external(sm, port))
		item.smp.modifier =
			live_port(sm, port)->number |
			(maps_all_inputs_at_once(sm, watch_of(sm, port)->agent) ? SL2VL_ALL_INPUTS
										: input << 8);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		item.smp.data[sl / 2] |= table->sl_to_vl[sl] << (sl % 2 ? 0 : 4);
	return item;
}

/* Arbitration comes first, so that no SL is mapped to a VL that is never served. */
static struct qos_item qos_item(const struct sm *sm, uint32_t port, const struct qos_table *table,
				unsigned item)
{
	return item < VLARB_BLOCKS ? vlarb_item(sm, port, table, item)
				   : sl2vl_item(sm, port, table, item - VLARB_BLOCKS);
}

static void took_qos(struct sm *sm, const struct errand *errand, const struct mad_result *result)
{
	struct port_watch *watch = watch_of(sm, errand->port);
	bool is_vlarb = result->attribute == UMAD_SM_ATTR_VL_ARB_TABLE;

	if (!result->mad) {
		live_port(sm, errand->port)->qos = 0;
		return;
	}
	if (result->outcome == MAD_REFUSED)
		note_once(sm, is_vlarb ? NOTE_VLARB : NOTE_SL2VL, errand->port,
			  is_vlarb ? "take an arbitration table" : "take an SL to VL table");
	watch->item_differs = result->outcome == MAD_ANSWERED &&
			      result->method == UMAD_METHOD_GET &&
			      memcmp(result->data, errand->smp.data, errand->length) != 0;
	watch->item += !watch->item_differs;
}

static bool item_is_held(const struct sm *sm, uint32_t port, const struct qos_item *wanted)
{
	const struct qos_table *held = port_qos(sm->live, live_port(sm, port));

	if (!wanted->length || !held)
		return !wanted->length;

	struct qos_item item = qos_item(sm, port, held, watch_of(sm, port)->item);
	return !memcmp(item.smp.data, wanted->smp.data, wanted->length);
}

static void send_qos_item(struct sm *sm, uint32_t index, struct qos_item item)
{
	const struct port *port = live_port(sm, index);
	const struct port_watch *watch = watch_of(sm, index);

	/* A link in use most likely holds it from before a restart of the manager. */
	if (!port->qos && port->state == PORT_ACTIVE && !watch->item_differs) {
		item.smp.method = UMAD_METHOD_GET;
		if (item.smp.attribute == UMAD_SM_ATTR_SLVL_TABLE)
			item.smp.modifier &= ~SL2VL_ALL_INPUTS;
	}
	errand_send(sm, (struct errand){ ERRAND_WRITE, watch->agent, index, took_qos,
					 .smp = item.smp, .length = item.length });
}

bool write_qos(struct sm *sm, uint32_t index, const struct port *wanted)
{
	const struct qos_table *table = port_qos(sm->apply->wanted->fabric, wanted);
	struct port *port = live_port(sm, index);
	struct port_watch *watch = watch_of(sm, index);

	if (!table || (port->qos && !memcmp(port_qos(sm->live, port), table, sizeof(*table))))
		return false;
	if (!port->number && !agent_switch(sm, watch->agent)->enhanced_port0)
		return false;
	for (; watch->item < VLARB_BLOCKS + sl2vl_items(sm, index); watch->item++) {
		struct qos_item item = qos_item(sm, index, table, watch->item);

		if (!item_is_held(sm, index, &item)) {
			send_qos_item(sm, index, item);
			return true;
		}
	}
	watch->item = 0;
	port_set_qos(sm->live, port, table);
	return false;
}

void port_tables_end_apply(struct sm *sm)
{
	VEC_FOREACH (watch, &sm->watches)
		if (watch->item || watch->item_differs) {
			live_port(sm, watch - sm->watches.items)->qos = 0;
			watch->item = 0;
			watch->item_differs = false;
		}
}
