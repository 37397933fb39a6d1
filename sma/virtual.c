/* Virtual ports. No hardware has confirmed this reading of them, so each point that is open is a
 * variant that a node can play either way. */
#include "mad/wire/virtual.h"
#include "sma/agent.h"

enum { VPORT_GUIDS = 8, CM_AND_VENDOR_CLASS = 0x0009, PKEYS_PER_BLOCK = 32 };

static const uint8_t first_pkey[] = { 0xff, 0xff };

bool sma_can_virtualize(const struct sma_node *node)
{
	return node->type == SMA_CA &&
	       node->vendor.capabilities[0] >> VENDOR_CAP_VIRTUALIZATION & 1;
}

static struct sma_virtualization *virtualization_of(struct sma_node *node, unsigned port)
{
	struct sma_end_port *end = sma_end_port(node, port);

	if (!end->virtualization) {
		end->virtualization = NEW(struct sma_virtualization);
		VEC_PUSH(&end->virtualization->vports,
			 (struct sma_vport){ end->guid, .exists = true, .state = SMA_DOWN });
	}
	return end->virtualization;
}

struct sma_vport *sma_vport(const struct sma_node *node, unsigned port, unsigned index)
{
	const struct sma_virtualization *own = sma_end_port(node, port)->virtualization;

	return own && index < own->vports.count && own->vports.items[index].exists
		       ? &own->vports.items[index]
		       : NULL;
}

void sma_virtualization_free(struct sma_virtualization *own)
{
	if (!own)
		return;
	VEC_FOREACH (vport, &own->vports)
		sma_table_free(&vport->pkeys);
	VEC_FREE(&own->vports);
	free(own);
}

static void restart_vports(struct sma_virtualization *own)
{
	VEC_FOREACH (vport, &own->vports)
		vport->state = own->on && vport->exists ? SMA_INIT : SMA_DOWN;
}

void sma_virtual_link_lost(struct sma_node *node, unsigned port)
{
	struct sma_virtualization *own = sma_end_port(node, port)->virtualization;

	if (!own)
		return;
	own->on &= node->variants.stays_on;
	restart_vports(own);
}

static void report_change(struct sma_node *node, unsigned port)
{
	struct sma_virtualization *own = virtualization_of(node, port);

	own->changed |= own->on;
	if (own->on)
		sma_raise_trap(node, port, SMA_TRAP_VPORT_STATE);
}

void sma_give_function(struct sma_node *node, unsigned port, unsigned index, uint64_t guid)
{
	struct sma_virtualization *own = virtualization_of(node, port);

	while (own->vports.count <= index)
		VEC_PUSH(&own->vports, (struct sma_vport){ .state = SMA_DOWN });

	struct sma_vport *vport = &own->vports.items[index];
	if (!vport->exists || !node->variants.stays_active)
		vport->state = own->on ? SMA_INIT : SMA_DOWN;
	if (node->variants.resets_pkeys)
		sma_table_free(&vport->pkeys);
	vport->exists = true;
	vport->guid = guid;
	vport->lid_required = node->variants.own_lids;
	snprintf(vport->description, sizeof(vport->description), "function %u", index);
	report_change(node, port);
}

void sma_take_function(struct sma_node *node, unsigned port, unsigned index)
{
	struct sma_vport *vport = sma_vport(node, port, index);

	vport->exists = false;
	vport->state = SMA_DOWN;
	report_change(node, port);
}

void sma_describe_function(struct sma_node *node, unsigned port, unsigned index, const char *text)
{
	char *description = virtualization_of(node, port)->vports.items[index].description;

	memset(description, 0, SMA_DESCRIPTION_BYTES);
	memcpy(description, text, strnlen(text, SMA_DESCRIPTION_BYTES));
	sma_raise_trap(node, port, SMA_TRAP_VPORT_LOCAL_CHANGE);
}

struct sma_table *sma_vport_pkeys(const struct sma_node *node, unsigned port, unsigned index)
{
	const struct sma_virtualization *own = sma_end_port(node, port)->virtualization;

	return index || (own && own->on && node->variants.own_table_0)
		       ? &own->vports.items[index].pkeys
		       : &node->ports[port].pkeys;
}

bool sma_vport_is_up(const struct sma_node *node, unsigned port, unsigned index)
{
	const struct sma_virtualization *own = sma_end_port(node, port)->virtualization;
	const struct sma_vport *vport = sma_vport(node, port, index);

	return own && own->on ? vport && vport->state == SMA_ACTIVE : !index;
}

uint16_t sma_vport_lid(const struct sma_node *node, unsigned port, unsigned index)
{
	const struct sma_vport *vport = sma_vport(node, port, index);

	return vport && vport->lid_required ? vport->lid : sma_end_port(node, port)->lid;
}

static uint16_t virtualization_info(struct request *request, struct sma_virtualization *own)
{
	struct sma_node *node = request->node;
	uint8_t *data = request->data, flags = data[VIRTUALIZATION_FLAGS];
	unsigned top = own->vports.count - 1;

	if (request->is_set && own->on != !!(flags & VIRTUALIZATION_IS_ON)) {
		own->on = !own->on;
		restart_vports(own);
		sma_tell_driver(node, request->port, SMA_EVENT_STATE);
	}
	if (request->is_set && flags & VIRTUALIZATION_CHANGED)
		own->changed = false;
	if (request->is_set && flags & VIRTUALIZATION_REREGISTER) {
		own->reregistrations++;
		sma_tell_driver(node, request->port, SMA_EVENT_REREGISTER);
	}
	while (!own->vports.items[top].exists)
		top--;
	memset(data, 0, SMP_DATA_BYTES);
	put_be16(data + VIRTUALIZATION_CAP, SMA_VPORTS);
	put_be16(data + VIRTUALIZATION_TOP, top);
	data[VIRTUALIZATION_FLAGS] =
		(own->on ? VIRTUALIZATION_IS_ON : 0) | (own->changed ? VIRTUALIZATION_CHANGED : 0);
	data[VIRTUALIZATION_REVISION] = node->variants.revision;
	return STATUS_OK;
}

static uint16_t states(struct request *request, const struct sma_virtualization *own)
{
	uint64_t first = (uint64_t)request->header.modifier * VPORT_STATES_IN_BLOCK;

	if (first >= SMA_VPORTS)
		return STATUS_INVALID;
	for (unsigned i = 0; i < VPORT_STATES_IN_BLOCK; i++) {
		unsigned state = first + i < own->vports.count ? own->vports.items[first + i].state
							       : SMA_DOWN;

		if (request->node->variants.wrong_states && state == SMA_INIT)
			state = SMA_ARMED;
		request->data[i / 2] |= state << vport_state_shift(i);
	}
	return STATUS_OK;
}

static bool set_vport(struct request *request, struct sma_vport *vport, unsigned index)
{
	const struct sma_variants *variants = &request->node->variants;
	unsigned state = vport_state(request->data);
	uint16_t lid = vport->lid_required ? get_be16(request->data + VPORT_LID) : vport->lid;

	if (vport->state == SMA_DOWN || (!index && variants->refuses_vport_0) ||
	    (lid != vport->lid && vport->state == SMA_ACTIVE && variants->fixed_lids) ||
	    (vport->lid_required && (!lid || lid > LID_UNICAST_MAX)))
		return false;
	if (state && (state <= vport->state || state > SMA_ACTIVE ||
		      (variants->needs_armed ? state != vport->state + 1u : state != SMA_ACTIVE)))
		return false;
	vport->lid = lid;
	vport->state = state ? state : vport->state;
	sma_tell_driver(request->node, request->port, SMA_EVENT_STATE | SMA_EVENT_LID);
	return true;
}

static uint16_t vport_info(struct request *request, struct sma_vport *vport, unsigned index)
{
	bool valid = !request->is_set || set_vport(request, vport, index);
	uint8_t *data = memset(request->data, 0, SMP_DATA_BYTES);

	data[VPORT_FLAGS] = vport->lid_required ? VPORT_LID_REQUIRED : 0;
	vport_set_state(data, vport->state);
	data[VPORT_GUID_CAP] = VPORT_GUIDS;
	put_be16(data + VPORT_CAPABILITIES, CM_AND_VENDOR_CLASS);
	put_be16(data + VPORT_LID, vport->lid_required ? vport->lid : 0);
	put_be64(data + VPORT_GUID, vport->guid);
	return valid ? STATUS_OK : STATUS_INVALID;
}

static uint16_t pkey_table(struct request *request, unsigned index)
{
	struct sma_node *node = request->node;
	struct sma_table *table = sma_vport_pkeys(node, request->port, index);
	unsigned block = request->header.modifier & 0xffff, first = block * PKEYS_PER_BLOCK;

	if (first >= node->abilities.partition_cap)
		return STATUS_INVALID;
	if (!table->size)
		sma_table_write(table, 0, first_pkey, sizeof(first_pkey), 0);
	if (sma_table_access(request, table, block, 2 * (node->abilities.partition_cap - first), 0))
		sma_tell_driver(node, request->port, SMA_EVENT_PKEY);
	return STATUS_OK;
}

static uint16_t read_only_attribute(struct request *request, const struct sma_vport *vport,
				    unsigned index)
{
	const struct sma_node *node = request->node;
	uint8_t *data = request->data;

	if (request->header.attribute == VENDOR_VNODE_INFO) {
		put_be16(data + VNODE_PARTITION_CAP, node->abilities.partition_cap);
		data[VNODE_PORT_NUMBER] = data[VNODE_PORT_COUNT] = 1;
		put_be64(data + VNODE_GUID, index ? vport->guid : node->guid);
	} else if (request->header.attribute == VENDOR_VNODE_DESCRIPTION) {
		memcpy(data, index ? vport->description : node->description, SMA_DESCRIPTION_BYTES);
	} else {
		put_be64(data, vport->guid);
	}
	return STATUS_OK;
}

uint16_t sma_virtual_attribute(struct request *request)
{
	struct sma_node *node = request->node;
	struct sma_virtualization *own = virtualization_of(node, request->port);
	uint16_t attribute = request->header.attribute;
	unsigned index =
		node->variants.ignores_index ? 0 : request->header.modifier >> VPORT_INDEX_SHIFT;
	struct sma_vport *vport = sma_vport(node, request->port, index);

	if (attribute == VENDOR_VIRTUALIZATION_INFO)
		return virtualization_info(request, own);
	if (request->is_set && attribute != VENDOR_VPORT_INFO &&
	    attribute != VENDOR_VPORT_PKEY_TABLE)
		return STATUS_UNSUPPORTED;
	if (!own->on && (request->is_set || node->variants.hidden_while_off))
		return STATUS_INVALID;
	if (attribute == VENDOR_VPORT_STATE)
		return states(request, own);
	if (!vport)
		return STATUS_INVALID;
	if (attribute == VENDOR_VPORT_INFO)
		return vport_info(request, vport, index);
	if (attribute == VENDOR_VPORT_PKEY_TABLE)
		return pkey_table(request, index);
	return read_only_attribute(request, vport, index);
}
