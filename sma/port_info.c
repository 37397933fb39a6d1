/* PortInfo. It has no field mask, so a Set writes every field: some take 0 for "no change", and
 * the others must be valid each time. As on hardware, a refused Set keeps its valid fields. */
#include "mad/wire/ib.h"
#include "sma/agent.h"

#define ASKS_EXTENDED_SPEEDS 0x80000000u

enum {
	CAP2_WIDTH_2X = 0x10,
	CAP2_HDR = 0x20,
	CAP2_NDR = 0x400,
	CAP2_XDR = 0x1000,
	XDR_BYTE = 56,
	XDR_ACTIVE = 2 << 5,
	XDR_SUPPORTED_AND_ENABLED = 2 << 3 | 2,
	ALL_WIDTHS = 0xff,
	ALL_SPEEDS = 0xf,
	ALL_EXTENDED_SPEEDS = 31,
	REREGISTER = 0x80,
	ENFORCE_INBOUND = 8,
	ENFORCE_OUTBOUND = 4,
	TRAP_SUPPRESSION = 0x60,
};

uint32_t sma_capabilities(const struct sma_node *node, unsigned port)
{
	unsigned speed = node->ports[sma_end_number(node, port)].best_rate.speed;

	return node->abilities.capabilities | sma_end_port(node, port)->extra_capabilities |
	       (speed >= SPEED_FDR ? CAP_EXTENDED_SPEEDS : 0) |
	       (speed >= SPEED_HDR ? CAP_MASK2 : 0);
}

static uint16_t capabilities2(unsigned speed)
{
	return (speed >= SPEED_HDR ? CAP2_WIDTH_2X | CAP2_HDR : 0) |
	       (speed >= SPEED_NDR ? CAP2_NDR : 0) |
	       (speed >= SPEED_XDR ? CAP2_XDR | CAP2_EXTENDED_SPEEDS2 : 0);
}

/* The highest bit of a mask that has all lower bits set. */
static uint8_t top_bit(uint8_t mask)
{
	return mask - (mask >> 1);
}

static void read_end_port(const struct sma_node *node, unsigned number, ib_port_info_t *info)
{
	const struct sma_end_port *end = sma_end_port(node, number);
	unsigned protection = sma_lease_expired(node, end->lease_ends) ? 0 : end->m_key_protection;

	info->m_key = htobe64(end->m_key);
	info->subnet_prefix = htobe64(end->prefix);
	info->base_lid = htobe16(end->lid);
	info->master_sm_base_lid = htobe16(end->sm_lid);
	info->capability_mask = htobe32(sma_capabilities(node, number));
	info->capability_mask2 = htobe16(node->abilities.capabilities2 |
					 capabilities2(node->ports[number].best_rate.speed));
	info->m_key_lease_period = htobe16(end->m_key_lease);
	info->mkey_lmc = protection << 6 | end->lmc;
	info->mtu_smsl |= end->sm_sl;
	info->m_key_violations = htobe16(end->m_key_violations);
	info->p_key_violations = htobe16(end->p_key_violations);
	info->q_key_violations = htobe16(end->q_key_violations);
	info->guid_cap = node->abilities.guid_cap;
	info->subnet_timeout |= end->subnet_timeout;
	info->resp_time_value = node->abilities.response_time;
}

static void read_port(const struct sma_node *node, unsigned number, bool extended, uint8_t *data)
{
	const struct sma_port *port = &node->ports[number];
	const struct sma_abilities *abilities = &node->abilities;
	bool bare = sma_is_bare_port0(node, number);
	ib_port_info_t info = {
		.local_port_num = number,
		.link_width_enabled = port->widths_enabled,
		.link_width_supported = sma_widths_up_to(port->best_rate),
		.link_width_active = sma_width_bit(port->rate),
		.state_info1 = sma_speeds_up_to(port->best_rate) << 4 | port->state,
		.state_info2 = port->physical << 4 | port->down_default,
		.link_speed = top_bit(sma_speeds_up_to(port->rate)) << 4 | port->speeds_enabled,
		.mtu_smsl = port->mtu << 4,
		.vl_cap = sma_vl_cap(node, number) << 4,
		.vl_high_limit = port->vl_high_limit,
		.vl_arb_high_cap = bare ? 0 : abilities->vlarb_high_cap,
		.vl_arb_low_cap = bare ? 0 : abilities->vlarb_low_cap,
		.mtu_cap = abilities->mtu_cap,
		.vl_stall_life = port->vl_stall_count << 5 | port->hoq_lifetime,
		.vl_enforce = port->vls << 4 | (port->enforce_inbound ? ENFORCE_INBOUND : 0) |
			      (port->enforce_outbound ? ENFORCE_OUTBOUND : 0) | port->raw_filters,
		.subnet_timeout = port->trap_suppression,
		.error_threshold = port->error_thresholds,
	};

	extended &= !bare;
	if (bare && !abilities->enhanced_port0)
		info = (ib_port_info_t){ 0 };
	if (sma_is_end_port(node, number))
		read_end_port(node, number, &info);
	if (extended) {
		info.link_speed_ext = top_bit(sma_extended_speeds_up_to(port->rate)) << 4 |
				      sma_extended_speeds_up_to(port->best_rate);
		info.link_speed_ext_enabled = port->extended_speeds_enabled;
	}
	memcpy(data, &info, SMP_DATA_BYTES);
	if (extended && port->best_rate.speed == SPEED_XDR)
		data[XDR_BYTE] = XDR_SUPPORTED_AND_ENABLED |
				 (port->rate.speed == SPEED_XDR ? XDR_ACTIVE : 0);
}

static bool is_unicast(unsigned lid)
{
	return lid && lid <= LID_UNICAST_MAX;
}

/* A Set can clear a violation counter, and nothing else. */
static void clear_if_zero(uint16_t *counter, uint16_t written)
{
	if (!written)
		*counter = 0;
}

static bool set_end_port(struct sma_node *node, unsigned number, const ib_port_info_t *info)
{
	struct sma_end_port *end = sma_end_port(node, number);
	const struct sma_end_port before = *end;
	uint16_t lid = be16toh(info->base_lid), sm_lid = be16toh(info->master_sm_base_lid);
	uint8_t lmc = info->mkey_lmc & 7;
	bool lid_valid = is_unicast(lid) && !(lmc && sma_is_base_port0(node, number));
	bool reregister = (info->subnet_timeout & REREGISTER) &&
			  (node->abilities.capabilities & CAP_CLIENT_REREGISTER);

	end->m_key = be64toh(info->m_key);
	end->m_key_lease = be16toh(info->m_key_lease_period);
	end->m_key_protection = info->mkey_lmc >> 6;
	end->prefix = be64toh(info->subnet_prefix);
	end->subnet_timeout = info->subnet_timeout & 0x1f;
	if (lid_valid) {
		end->lid = lid;
		end->lmc = lmc;
	}
	if (is_unicast(sm_lid)) {
		end->sm_lid = sm_lid;
		end->sm_sl = info->mtu_smsl & 0xf;
	}
	clear_if_zero(&end->m_key_violations, info->m_key_violations);
	clear_if_zero(&end->p_key_violations, info->p_key_violations);
	clear_if_zero(&end->q_key_violations, info->q_key_violations);

	bool new_lid = end->lid != before.lid || end->lmc != before.lmc;
	bool new_sm = end->sm_lid != before.sm_lid || end->sm_sl != before.sm_sl;
	sma_tell_driver(node, number,
			(new_lid ? SMA_EVENT_LID : 0) | (new_sm ? SMA_EVENT_SM : 0) |
				(end->prefix != before.prefix ? SMA_EVENT_GID : 0) |
				(reregister ? SMA_EVENT_REREGISTER : 0));
	return lid_valid && is_unicast(sm_lid);
}

/* For a mask of what is enabled: 0 changes nothing, and `all` stands for what is supported. */
static bool set_enabled(uint8_t *enabled, unsigned wanted, unsigned all, unsigned supported)
{
	if (wanted == all)
		*enabled = supported;
	else if (wanted & ~supported)
		return false;
	else if (wanted)
		*enabled = wanted;
	return true;
}

/* For a code from 1 to `highest`, where 0 changes nothing. */
static bool set_code(uint8_t *code, unsigned wanted, unsigned highest)
{
	if (wanted && wanted <= highest)
		*code = wanted;
	return wanted <= highest;
}

static bool set_rates(struct sma_port *port, const ib_port_info_t *info, bool extended)
{
	unsigned extended_speeds = extended ? info->link_speed_ext_enabled & 0x1f : 0;
	bool valid = set_enabled(&port->widths_enabled, info->link_width_enabled, ALL_WIDTHS,
				 sma_widths_up_to(port->best_rate));

	valid &= set_enabled(&port->speeds_enabled, info->link_speed & 0xf, ALL_SPEEDS,
			     sma_speeds_up_to(port->best_rate));
	if (extended_speeds == NO_EXTENDED_SPEEDS)
		port->extended_speeds_enabled = 0;
	else
		valid &= set_enabled(&port->extended_speeds_enabled, extended_speeds,
				     ALL_EXTENDED_SPEEDS,
				     sma_extended_speeds_up_to(port->best_rate));
	return valid;
}

static bool set_link(struct sma_node *node, unsigned number, const ib_port_info_t *info,
		     bool extended)
{
	struct sma_port *port = &node->ports[number];
	unsigned mtu = info->mtu_smsl >> 4;
	unsigned vls = info->vl_enforce >> 4;
	bool valid = set_rates(port, info, extended), new_vls = vls && vls != port->vls;

	if (node->abilities.strict_links && number && port->state > SMA_INIT &&
	    (mtu != port->mtu || new_vls))
		return false;
	if (new_vls)
		sma_lose_qos(node, number);
	valid &= set_code(&port->down_default, info->state_info2 & 0xf, SMA_POLLING);
	valid &= mtu && set_code(&port->mtu, mtu, node->abilities.mtu_cap);
	valid &= set_code(&port->vls, vls, sma_vl_cap(node, number));
	port->vl_high_limit = info->vl_high_limit;
	port->error_thresholds = info->error_threshold;
	if (node->abilities.capabilities & CAP_MULTICAST_TRAP_SUPPRESSION)
		port->trap_suppression = info->subnet_timeout & TRAP_SUPPRESSION;

	/* An adapter acknowledges the remaining fields, but does not keep them. */
	if (node->type == SMA_CA || number == 0)
		return valid;
	port->vl_stall_count = info->vl_stall_life >> 5;
	port->hoq_lifetime = info->vl_stall_life & 0x1f;
	if (node->type == SMA_SWITCH && node->abilities.enforcement_cap) {
		port->enforce_inbound = info->vl_enforce & ENFORCE_INBOUND;
		port->enforce_outbound = info->vl_enforce & ENFORCE_OUTBOUND;
		port->raw_filters = info->vl_enforce & 3;
	}
	return valid;
}

static bool set_port(struct sma_node *node, unsigned number, const ib_port_info_t *info,
		     bool extended)
{
	bool valid = true;

	if (sma_is_end_port(node, number))
		valid &= set_end_port(node, number, info);
	if (!sma_is_base_port0(node, number))
		valid &= set_link(node, number, info, extended);
	else if (node->abilities.bare_port0)
		valid &= !(info->mtu_smsl >> 4);
	return valid &&
	       sma_change_state(node, number, info->state_info1 & 0xf, info->state_info2 >> 4);
}

/* On anything but a switch, port 0 stands for the port that the request came in by. */
static unsigned addressed_port(const struct request *request)
{
	unsigned number = request->header.modifier & ~ASKS_EXTENDED_SPEEDS;

	return number || request->node->type == SMA_SWITCH ? number : request->port;
}

uint16_t sma_port_info(struct request *request)
{
	struct sma_node *node = request->node;
	unsigned number = addressed_port(request);
	bool asks = request->header.modifier & ASKS_EXTENDED_SPEEDS;
	bool extended = asks || !node->abilities.hides_extended_speeds, valid = true;
	ib_port_info_t written;

	if (number > node->port_count ||
	    (asks && !(sma_capabilities(node, number) & CAP_EXTENDED_SPEEDS)) ||
	    (asks && request->is_set && sma_is_base_port0(node, number) &&
	     node->abilities.bare_port0))
		return STATUS_INVALID;
	memcpy(&written, request->data, sizeof(written));
	if (request->is_set && (node->type == SMA_SWITCH || number == request->port))
		valid = set_port(node, number, &written, extended);

	read_port(node, number, extended, request->data);
	request->data[offsetof(ib_port_info_t, local_port_num)] = request->port;
	if (node->abilities.capabilities & CAP_CLIENT_REREGISTER)
		request->data[offsetof(ib_port_info_t, subnet_timeout)] |=
			written.subnet_timeout & REREGISTER;
	if (request->hide_key)
		put_be64(request->data, 0);
	return valid ? STATUS_OK : STATUS_INVALID;
}

/* The vendor's attribute that tells FDR10 from QDR. It can be written, to no effect. */
uint16_t sma_vendor_port_info(struct request *request)
{
	const struct sma_node *node = request->node;
	unsigned number = addressed_port(request);
	ib_mlnx_ext_port_info_t info = { 0 };

	if (number > node->port_count)
		return STATUS_INVALID;

	const struct sma_port *port = &node->ports[number];
	if (node->vendor_id != VENDOR_MELLANOX && port->best_rate.speed != SPEED_FDR10)
		return STATUS_UNSUPPORTED;
	info.link_speed_active = port->rate.speed == SPEED_FDR10;
	info.link_speed_supported = info.link_speed_enabled =
		info.link_speed_active || port->best_rate.speed == SPEED_FDR10;
	memcpy(request->data, &info, sizeof(info));
	return STATUS_OK;
}
