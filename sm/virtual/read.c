/* One reading of a carrier. Each answer leads to the next question:
 *
 *	GeneralInfo, once
 *	VirtualizationInfo
 *	if it is to be switched on: VPortInfo 0 and 1, to see that the modifier picks a vport
 *	its Set, which switches it on or off, clears the change flag, or has clients register again
 *	VPortState, and the VPortInfo of each that is not Down
 *	the checks
 *	of each new function: VNodeInfo, its P_Keys if it is running, and VNodeDescription
 *
 * A hypervisor may change functions meanwhile, so answers that disagree are first asked again. */
#include "sm/virtual/internal.h"

#include <inttypes.h>

static void note_late(void *context, UNUSED uint64_t tag)
{
	carrier_is_late(context);
}

static void ask(struct carrier *carrier, uint16_t attribute, uint32_t modifier, const uint8_t *data,
		mad_done_fn *done)
{
	bool matters = virtual_is_enabled(carrier->sm);

	carrier_submit(carrier,
		       (struct mad_request){
			       .method = data ? UMAD_METHOD_SET : UMAD_METHOD_GET,
			       .attribute = attribute,
			       .modifier = modifier,
			       .data = data,
			       .data_length = data ? SMP_DATA_BYTES : 0,
			       .priority = matters ? MAD_PRIORITY_NORMAL : MAD_PRIORITY_BACKGROUND,
			       .attempts = !matters,
			       .done = done,
			       .late = note_late,
			       .context = carrier,
		       });
}

static void conclude(struct carrier *carrier, enum carrier_trouble trouble)
{
	carrier->is_read = carrier->writes_next = true;
	carrier->failures = 0;
	carrier_blame(carrier, trouble);
	carrier_rest(carrier);
}

/* Functions that are running stay as they are. */
PRINTF_LIKE(3, 4)
static void fail(struct carrier *carrier, enum carrier_trouble trouble, const char *format, ...)
{
	struct sm *sm = carrier->sm;

	carrier->trusted &= trouble != CARRIER_CONTRADICTS;
	carrier->read_again_at = clock_now(sm->clock) + pause_after(carrier->failures);
	carrier->failures = MIN(carrier->failures + 1, UINT8_MAX);
	carrier->due |= virtual_is_enabled(sm);
	if (!carrier->closing) {
		FORMAT_ARGUMENTS(carrier->cause, format);
		if (carrier->failures >= FAILURES_UNTIL_NAMED && carrier->opening)
			carrier_put_back(carrier);
		else if (carrier->failures >= FAILURES_UNTIL_NAMED && virtual_is_enabled(sm))
			carrier_blame(carrier, trouble);
	}
	carrier_rest(carrier);
}

static bool answered(struct carrier *carrier, const struct mad_result *result)
{
	carrier->late = result->late;
	if (result->outcome != MAD_ANSWERED)
		fail(carrier, CARRIER_UNREADABLE, "it %s a %s of attribute 0x%04x",
		     result->outcome == MAD_REFUSED ? "refuses" : "does not answer",
		     result->method == UMAD_METHOD_SET ? "Set" : "Get", result->attribute);
	return result->outcome == MAD_ANSWERED;
}

static mad_done_fn took_detail;

static void ask_detail(struct carrier *carrier, struct function *function)
{
	uint32_t modifier = (uint32_t)function->index << VPORT_INDEX_SHIFT;
	unsigned block = 0;

	if (function->unread & DETAIL_NODE) {
		ask(carrier, VENDOR_VNODE_INFO, modifier, NULL, took_detail);
	} else if (function->unread & DETAIL_PKEYS) {
		while (table_state(&function->table, block) != BLOCK_UNKNOWN)
			block++;
		ask(carrier, VENDOR_VPORT_PKEY_TABLE, modifier | block, NULL, took_detail);
	} else {
		ask(carrier, VENDOR_VNODE_DESCRIPTION, modifier, NULL, took_detail);
	}
}

/* Nothing depends on descriptions, so a port that is coming up leaves them to its next poll. */
static void read_details(struct carrier *carrier)
{
	unsigned later = carrier->opening || !carrier->is_read ? DETAIL_DESCRIPTION : 0;

	for (; carrier->cursor < carrier->functions.count; carrier->cursor++) {
		struct function *function = carrier->functions.items[carrier->cursor];

		if (function->unread & ~later) {
			ask_detail(carrier, function);
			return;
		}
		function_admit(function);
	}
	if (carrier->opening && carrier->functions.items[0]->trouble) {
		fail(carrier, CARRIER_CONTRADICTS, "vport 0 shows no usable P_Key table");
		return;
	}
	carrier->opening &= !function_is_active(carrier->functions.items[0]);
	conclude(carrier, CARRIER_FINE);
}

static void take_node_info(struct function *function, const uint8_t *data)
{
	unsigned capacity = data ? get_be16(data + VNODE_PARTITION_CAP) : 0;

	if (!capacity || capacity > MOST_VPORT_PKEYS) {
		function->unread = 0;
		return;
	}
	function->unread &= ~DETAIL_NODE;
	function->node_guid = get_be64(data + VNODE_GUID);
	function->partition_cap = capacity;
	table_resize(&function->table, function_key_blocks(function) + 1, BLOCK_UNKNOWN);
}

/* A table that it will not show is written whole, and a description can be done without. */
static void took_detail(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;
	struct function *function = carrier->functions.items[carrier->cursor];
	const uint8_t *data = result->outcome == MAD_ANSWERED ? result->data : NULL;
	unsigned block = (uint16_t)result->modifier;

	if (result->outcome != MAD_REFUSED && !answered(carrier, result))
		return;
	if (result->attribute == VENDOR_VNODE_INFO) {
		take_node_info(function, data);
	} else if (result->attribute == VENDOR_VPORT_PKEY_TABLE) {
		if (data)
			function_take_keys(function, block, data);
		if (!data || block + 1 == function_key_blocks(function))
			function->unread &= ~DETAIL_PKEYS;
	} else {
		if (data)
			memcpy(function->description, data, DESCRIPTION_BYTES);
		function->unread = 0;
	}
	read_details(carrier);
}

static uint64_t own_guid(const struct carrier *carrier)
{
	return live_port(carrier->sm, carrier->port)->guid;
}

/* A port that does not heed the modifier shows vport 0 at every index. Once another index has shown
 * another GUID, a function that has the port's is merely one with a GUID in use. */
static bool passes_checks(struct carrier *carrier)
{
	const struct sighting *first = carrier->sightings.items;
	bool heeds_index = carrier->sightings.count == 1;

	VEC_FOREACH (each, &carrier->sightings) {
		heeds_index |= vport_guid(each->info) != own_guid(carrier);
		if (vport_state(each->info) != each->state || each->state > PORT_ACTIVE) {
			fail(carrier, CARRIER_CONTRADICTS,
			     "vport %u has state %u by VPortState, and %u by VPortInfo",
			     each->index, each->state, vport_state(each->info));
			return false;
		}
	}
	if (!carrier->sightings.count || first->index)
		fail(carrier, CARRIER_CONTRADICTS, "vport 0 is Down");
	else if (vport_guid(first->info) != own_guid(carrier))
		fail(carrier, CARRIER_CONTRADICTS, "vport 0 has the GUID 0x%016" PRIx64,
		     vport_guid(first->info));
	else if (!heeds_index)
		fail(carrier, CARRIER_CONTRADICTS, "every index shows the port's own GUID");
	else
		return true;
	return false;
}

static mad_done_fn took_vport_info;

static void read_vport_infos(struct carrier *carrier)
{
	if (carrier->cursor < carrier->sightings.count) {
		ask(carrier, VENDOR_VPORT_INFO,
		    (uint32_t)carrier->sightings.items[carrier->cursor].index << VPORT_INDEX_SHIFT,
		    NULL, took_vport_info);
	} else if (passes_checks(carrier)) {
		carrier->trusted = true;
		functions_follow(carrier);
		carrier->cursor = 0;
		read_details(carrier);
	}
}

static void took_vport_info(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;

	if (!answered(carrier, result))
		return;
	memcpy(carrier->sightings.items[carrier->cursor++].info, result->data, SMP_DATA_BYTES);
	read_vport_infos(carrier);
}

static void name_waiting_vports(struct carrier *carrier)
{
	VEC_FOREACH (each, &carrier->sightings)
		if (each->state == PORT_INIT) {
			snprintf(carrier->cause, sizeof(carrier->cause), "vport %u%s waits in Init",
				 each->index, each->index ? "" : ", the host's own,");
			conclude(carrier, CARRIER_LEFT_ON);
			return;
		}
	conclude(carrier, CARRIER_FINE);
}

static void took_states(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;
	unsigned top = get_be16(carrier->info + VIRTUALIZATION_TOP),
		 first = result->modifier * VPORT_STATES_IN_BLOCK,
		 end = first + VPORT_STATES_IN_BLOCK;

	if (!answered(carrier, result))
		return;
	for (unsigned index = first; index < end && index <= top; index++)
		if (vport_state_in_block(result->data, index) > PORT_DOWN)
			VEC_PUSH(&carrier->sightings,
				 (struct sighting){ index,
						    vport_state_in_block(result->data, index) });
	carrier->cursor = 0;
	if (end <= top)
		ask(carrier, VENDOR_VPORT_STATE, result->modifier + 1, NULL, took_states);
	else if (virtual_is_enabled(carrier->sm))
		read_vport_infos(carrier);
	else
		name_waiting_vports(carrier);
}

static bool is_on(const struct carrier *carrier)
{
	return carrier->info[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_IS_ON;
}

static void read_states(struct carrier *carrier)
{
	unsigned top = get_be16(carrier->info + VIRTUALIZATION_TOP);

	if (!is_on(carrier)) {
		functions_drop_all(carrier);
		carrier->given_up = carrier->closing;
		carrier->opening = carrier->closing = false;
		conclude(carrier, carrier->given_up ? CARRIER_PUT_BACK : CARRIER_FINE);
	} else if (!carrier->thorough && (!carrier->trusted || carrier->trouble)) {
		conclude(carrier, carrier->trouble);
	} else if (!carrier->thorough) {
		carrier->cursor = 0;
		read_details(carrier);
	} else if (top >= MOST_VPORTS) {
		fail(carrier, CARRIER_CONTRADICTS, "its highest index is %u, and the limit is %d",
		     top, MOST_VPORTS - 1);
	} else {
		ask(carrier, VENDOR_VPORT_STATE, 0, NULL, took_states);
	}
}

static void took_set(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;

	if (!answered(carrier, result))
		return;
	memcpy(carrier->info, result->data, SMP_DATA_BYTES);
	carrier->reregister &= !(result->sent[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_REREGISTER);
	if (is_on(carrier) == !(result->sent[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_IS_ON))
		fail(carrier, CARRIER_CONTRADICTS, "it does not keep VirtualizationEnable");
	else
		read_states(carrier);
}

/* The change flag goes back as it was read, which clears it before the states are read. */
static void set_virtualization(struct carrier *carrier, bool on)
{
	uint8_t data[SMP_DATA_BYTES];

	memcpy(data, carrier->info, sizeof(data));
	data[VIRTUALIZATION_FLAGS] &= ~(VIRTUALIZATION_IS_ON | VIRTUALIZATION_REREGISTER);
	if (on)
		data[VIRTUALIZATION_FLAGS] |= VIRTUALIZATION_IS_ON |
					      (carrier->reregister ? VIRTUALIZATION_REREGISTER : 0);
	ask(carrier, VENDOR_VIRTUALIZATION_INFO, 0, data, took_set);
}

/* A port may show nothing while virtualization is off. What it does show must be right. */
static void took_preview(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;
	uint64_t guid = result->outcome == MAD_ANSWERED ? vport_guid(result->data) : 0;
	unsigned index = result->modifier >> VPORT_INDEX_SHIFT;

	if (result->outcome != MAD_REFUSED && !answered(carrier, result))
		return;
	if (guid && (guid == own_guid(carrier)) != !index) {
		fail(carrier, CARRIER_CONTRADICTS, "vport %u has the GUID 0x%016" PRIx64, index,
		     guid);
	} else if (!index) {
		ask(carrier, VENDOR_VPORT_INFO, 1 << VPORT_INDEX_SHIFT, NULL, took_preview);
	} else {
		carrier->opening = true;
		set_virtualization(carrier, true);
	}
}

static void took_virtualization(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;
	const struct sm *sm = carrier->sm;

	if (!answered(carrier, result))
		return;
	memcpy(carrier->info, result->data, SMP_DATA_BYTES);

	bool changed = carrier->info[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_CHANGED;
	bool leads = sm->master && virtual_is_enabled(sm) && !carrier->closing;
	carrier->thorough |= changed || !leads || !is_on(carrier) || !carrier->functions.count;
	if (carrier->info[VIRTUALIZATION_REVISION]) {
		snprintf(carrier->cause, sizeof(carrier->cause), "it has revision %u, not 0",
			 carrier->info[VIRTUALIZATION_REVISION]);
		carrier->trusted = false;
		conclude(carrier, virtual_is_enabled(sm) ? CARRIER_REVISION : CARRIER_FINE);
	} else if (is_on(carrier) && sm->master &&
		   (carrier->closing || sm->settings.virtual_ports == VIRTUAL_PORTS_OFF)) {
		set_virtualization(carrier, false);
	} else if (leads && !is_on(carrier) && carrier->own_keys.count) {
		functions_drop_all(carrier);
		ask(carrier, VENDOR_VPORT_INFO, 0, NULL, took_preview);
	} else if (leads && is_on(carrier) && carrier->trusted &&
		   (changed || carrier->reregister)) {
		set_virtualization(carrier, true);
	} else {
		read_states(carrier);
	}
}

static void took_capabilities(void *context, const struct mad_result *result)
{
	struct carrier *carrier = context;
	struct virtual_ports *self = carrier->sm->virtual;

	map_count(result->mad ? &self->answering_models : &self->silent_models,
		  live_node(carrier->sm, carrier->port)->device_id);
	if (result->outcome != MAD_REFUSED && !answered(carrier, result))
		return;
	if (result->outcome == MAD_ANSWERED &&
	    vendor_can(result->data, VENDOR_CAP_VIRTUALIZATION)) {
		carrier->ability = CAPABLE;
		ask(carrier, VENDOR_VIRTUALIZATION_INFO, 0, NULL, took_virtualization);
	} else {
		carrier->ability = INCAPABLE;
		conclude(carrier, CARRIER_FINE);
	}
}

void reading_begin(struct carrier *carrier)
{
	carrier->thorough = carrier->due;
	carrier->due = carrier->poll_due = false;
	if (carrier->ability == UNASKED)
		ask(carrier, VENDOR_GENERAL_INFO, GENERAL_CAPABILITIES, NULL, took_capabilities);
	else
		ask(carrier, VENDOR_VIRTUALIZATION_INFO, 0, NULL, took_virtualization);
}
