/* Takes what nodes answer into the live model, and works out what each change means. */
#include "sm/discovery/internal.h"

uint32_t port_info_modifier(const struct sm *sm, uint32_t index)
{
	const struct port *port = live_port(sm, index);
	bool extended = port_end(sm->live, port)->capabilities & CAP_EXTENDED_SPEEDS;

	return port->number | (extended ? PORT_INFO_EXTENDED_SPEEDS : 0);
}

/* Later switches have higher IDs. */
static bool may_run_fdr10(const struct sm *sm, const struct port *port)
{
	const struct node *node = port_node(sm->live, port);

	return node->type == NODE_SWITCH && port->number && node->vendor_id == VENDOR_MELLANOX &&
	       node->device_id >= DEVICE_SWITCHX;
}

static void refresh_port_rate(struct sm *sm, struct port *port, bool fdr10)
{
	const uint8_t *capable = port_end(sm->live, port)->info;
	struct link_rate rate = port_info_active_rate(port->info, capable);

	port->best_rate = port_info_best_rate(port->info, capable);
	if (fdr10 && rate.speed == SPEED_QDR) {
		rate.speed = SPEED_FDR10;
		port->best_rate.speed = MAX(port->best_rate.speed, SPEED_FDR10);
	}
	sm->discovery->generation +=
		port->peer != NO_INDEX && link_data_mbps(rate) != link_data_mbps(port->rate);
	port->rate = rate;
}

void refresh_link_rate(struct sm *sm, uint32_t index)
{
	struct port *port = live_port(sm, index), *peer = port_peer(sm->live, port);
	bool fdr10 = watch_of(sm, index)->fdr10 || (peer && watch_of(sm, port->peer)->fdr10);

	refresh_port_rate(sm, port, fdr10);
	if (peer && fdr10)
		refresh_port_rate(sm, peer, fdr10);
}

static void decode(struct port *port, bool is_end)
{
	const uint8_t *info = port->info;

	port->state = MAX(PORT_DOWN, MIN(port_info_get(info, FIELD_STATE), PORT_ACTIVE));
	port->mtu_cap = port_info_get(info, FIELD_MTU_CAP);
	port->vl_cap = port_info_get(info, FIELD_VL_CAP);
	port->vlarb_high_cap = port_info_get(info, FIELD_VLARB_HIGH_CAP);
	port->vlarb_low_cap = port_info_get(info, FIELD_VLARB_LOW_CAP);
	port->guid_cap = port_info_get(info, FIELD_GUID_CAP);
	port->mtu = port_info_get(info, FIELD_MTU);
	port->vls = port_info_get(info, FIELD_VLS);
	port->enforce_partitions = !is_end && port_info_get(info, FIELD_ENFORCEMENT);
	if (!is_end)
		return;
	port->capabilities = port_info_get(info, FIELD_CAPABILITIES);
	port->lid =
		lid_is_unicast(port_info_get(info, FIELD_LID)) ? port_info_get(info, FIELD_LID) : 0;
	port->lmc = port_info_get(info, FIELD_LMC);
}

static bool settings_differ(const uint8_t *before, const uint8_t *now)
{
	for (enum port_field field = FIELD_M_KEY + 1; field <= FIELD_STATE; field++)
		if (port_info_get(before, field) != port_info_get(now, field))
			return true;
	return false;
}

/* A link can only get back to Init by going down, and may have come up with somebody else. */
static void follow_link_state(struct sm *sm, uint32_t index, uint8_t before)
{
	struct port *port = live_port(sm, index);
	struct port_watch *watch = watch_of(sm, index);
	bool went_down =
		port->state == PORT_DOWN || (port->state == PORT_INIT && before > PORT_INIT);
	bool came_up = port->state != PORT_DOWN && (went_down || before == PORT_DOWN);

	if (came_up && (watch->agent->is_switch || watch->agent == sm->discovery->root)) {
		watch->needs |= NEED_PROBE;
		if (port->rate.speed == SPEED_QDR && may_run_fdr10(sm, port))
			watch->needs |= NEED_FDR10;
		watch->agent->needs |= NEED_PORTS;
	}
	if (!went_down)
		return;
	watch->fdr10 = false;
	watch->failures = 0;
	if (problem_at(sm, index) > PROBLEM_FOREIGN_KEY)
		problem_drop(sm, index);
	links_drop(sm, index);
}

static void follow_end_port(struct sm *sm, struct agent *agent, const struct port *before)
{
	const struct port *port = live_port(sm, agent->port);

	if (port->lid)
		sm->discovery->absorb.port_by_lid[port->lid] = agent->port;
	sm->discovery->detail_generation += port->capabilities != before->capabilities;
	if (agent->is_switch && agent->complete && !port->lid && before->lid) {
		agent_forget_settings(sm, agent);
		agent->needs |= NEED_PKEYS;
	}
}

void absorb_port_info(struct sm *sm, uint32_t index, const uint8_t *info, bool expected)
{
	struct port *port = live_port(sm, index), before = *port;
	struct agent *agent = watch_of(sm, index)->agent;
	bool is_end = index == agent->port;
	uint64_t generation = sm->discovery->generation;

	memcpy(port->info, info, sizeof(port->info));
	port_info_set(port->info, FIELD_M_KEY, 0);
	port_info_set(port->info, FIELD_CLIENT_REREGISTER, 0);
	decode(port, is_end);
	/* A disabled port carries nothing, though its logical state may lag behind. */
	if (!is_end && port_info_get(info, FIELD_PHYSICAL_STATE) == PHYSICAL_DISABLED)
		port->state = PORT_DOWN;
	refresh_link_rate(sm, index);
	if (expected)
		sm->discovery->detail_generation++;
	else if (is_end || port->peer != NO_INDEX)
		sm->discovery->generation += settings_differ(before.info, port->info);
	if (is_end)
		follow_end_port(sm, agent, &before);
	if (is_end)
		agent->has_key_hint = false;
	if (is_end && !expected)
		absorb_m_key(sm, agent, info);
	if (port->vls != before.vls || (port->state <= PORT_INIT && before.state > PORT_INIT))
		sm->discovery->hooks.reshaped(sm, index);
	/* If it led to a host, that one's departure is the news. */
	if (!is_end && port->state == PORT_DOWN)
		sm->discovery->losses += sm->discovery->generation - generation;
	if (port->number)
		follow_link_state(sm, index, before.state);
}

void absorb_switch_info(struct sm *sm, struct agent *agent, const uint8_t *info, bool expected)
{
	struct switch_node *model = live_switch(sm, agent->port);
	unsigned top = switch_field(info, IB_SW_LINEAR_FDB_TOP_F);
	unsigned top_before = switch_field(model->info, IB_SW_LINEAR_FDB_TOP_F);

	if (!expected && agent->complete) {
		/* We never lower it, so the switch has restarted or somebody else has written. */
		if (top < top_before) {
			agent_forget_settings(sm, agent);
			agent->needs |= NEED_END_PORT | NEED_PKEYS;
		}
		sm->discovery->generation += switch_field(info, IB_SW_LIFE_TIME_F) !=
					     switch_field(model->info, IB_SW_LIFE_TIME_F);
	}
	sm->discovery->detail_generation += top != top_before;
	memcpy(model->info, info, sizeof(model->info));
	model->lft_cap = switch_field(info, IB_SW_LINEAR_FDB_CAP_F);
	model->mft_cap = switch_field(info, IB_SW_MCAST_FDB_CAP_F);
	model->partition_cap = switch_field(info, IB_SW_PARTITION_ENFORCE_CAP_F);
	model->enhanced_port0 = switch_field(info, IB_SW_ENHANCED_PORT0_F);
	agent->change_flagged = switch_field(info, IB_SW_STATE_CHANGE_F);
	if (!expected && multicast_top_is_due(sm, agent))
		agent->needs |= NEED_SWITCH_WRITE;
}

void draft_switch_info(const struct sm *sm, uint32_t end_port, uint8_t *data)
{
	memset(data, 0, SMP_DATA_BYTES);
	memcpy(data, live_switch(sm, end_port)->info, SWITCH_INFO_BYTES);
	/* Writing 1 would clear the change flag, and swallow the event. */
	mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, 0);
	if (multicast_top_is_due(sm, watch_of(sm, end_port)->agent))
		mad_set_field(data, 0, IB_SW_MCAST_FDB_TOP_F, sm->discovery->absorb.multicast_top);
}

/* The read leads to the write. The cached copy could undo what another manager has set since. */
void sm_set_multicast_top(struct sm *sm, uint16_t top)
{
	sm->discovery->absorb.multicast_top = top;
	VEC_FOREACH (agent, &sm->discovery->agents)
		if ((*agent)->is_switch && multicast_top_is_due(sm, *agent))
			agent_need(sm, *agent, NEED_SWITCH_INFO);
}

void absorb_qos(struct sm *sm, uint32_t port, const struct qos_table *table)
{
	live_port(sm, port)->qos = 0;
	if (table)
		port_set_qos(sm->live, live_port(sm, port), table);
}

void absorb_pkeys(struct sm *sm, uint32_t index, unsigned block, const uint8_t *data)
{
	struct port *port = live_port(sm, index);
	struct pkey_table before = port_pkeys(sm->live, port);
	unsigned first = block * PKEYS_PER_BLOCK, capacity = port_pkey_capacity(sm->live, port);
	unsigned end = MIN(first + PKEYS_PER_BLOCK, capacity), count = MAX(before.count, end);
	uint16_t *keys = NEW_ARRAY(uint16_t, count);

	memcpy(keys, before.keys, before.count * sizeof(*keys));
	for (unsigned i = first; i < end; i++)
		keys[i] = get_be16(data + (i - first) * sizeof(*keys));
	/* It may have come back with a smaller table. */
	port_set_pkeys(sm->live, port, keys, MIN(count, MAX(capacity, 1)));
	free(keys);
	if (index != own_end_port(sm))
		return;

	struct pkey_table own = port_pkeys(sm->live, port);
	for (unsigned i = own.count; i-- > 0;)
		if (own.keys[i] == (PKEY_DEFAULT | PKEY_FULL_MEMBER))
			mad_engine_set_default_pkey_index(sm->engine, i);
}
