/* A node's life, and the way from a MAD to the handler of its attribute. */
#include "mad/wire/virtual.h"
#include "sma/agent.h"

enum {
	CAP_TRAPS = 1 << 3,
	CAP_SYSTEM_GUID = 1 << 11,
	CAP_SWITCH_PKEY_TRAP = 1 << 12,
	CAP_CAPABILITY_NOTICE = 1 << 22,
	CAP_LOCAL_CHANGE_NOTICE = 1 << 26,
	PROTECT_HIDES_KEY = 1,
	PROTECT_IS_SILENT = 2,
	RESPONSE_TIME = 18,
};

#define DEFAULT_PREFIX 0xfe80000000000000

static unsigned end_port_count(const struct sma_node *node)
{
	return node->type == SMA_SWITCH ? 1 : node->port_count;
}

void sma_init(struct sma_node *node, enum sma_node_type type, uint8_t port_count,
	      struct clock *clock, const struct sma_hooks *hooks)
{
	bool is_switch = type == SMA_SWITCH;
	uint32_t common = CAP_TRAPS | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_CAPABILITY_NOTICE |
			  CAP_LOCAL_CHANGE_NOTICE;
	uint32_t own =
		is_switch ? CAP_MULTICAST_FDB_TOP | CAP_SWITCH_PKEY_TRAP : CAP_CLIENT_REREGISTER;

	*node = (struct sma_node){
		.hooks = hooks, .clock = clock, .type = type, .port_count = port_count
	};
	node->abilities = (struct sma_abilities){
		.capabilities = common | own,
		.partition_cap = is_switch ? 8 : 128,
		.lft_cap = LID_UNICAST_MAX + 1,
		.mft_cap = LID_PERMISSIVE - LID_MULTICAST_FIRST,
		.enforcement_cap = 32,
		.enhanced_port0 = true,
		.optimized_sl_to_vl = true,
		.mtu_cap = MTU_4096,
		.vl_cap = VLS_8,
		.vlarb_high_cap = 8,
		.vlarb_low_cap = 8,
		.guid_cap = is_switch ? 1 : 32,
		.congestion_blocks = 2,
		.response_time = 16,
		.extended_counters = true,
		.repeats_traps = true,
	};
	node->ports = NEW_ARRAY(struct sma_port, port_count + 1);
	node->end_ports = NEW_ARRAY(struct sma_end_port, end_port_count(node));
}

static void free_settings(struct sma_node *node)
{
	for (unsigned number = 0; number <= node->port_count; number++) {
		struct sma_port *port = &node->ports[number];

		sma_table_free(&port->pkeys);
		sma_table_free(&port->sl_to_vl);
		sma_table_free(&port->vlarb);
		free(port->counters);
	}
	for (unsigned i = 0; i < end_port_count(node); i++) {
		sma_table_free(&node->end_ports[i].guids);
		sma_congestion_free(node->end_ports[i].congestion);
		sma_virtualization_free(node->end_ports[i].virtualization);
	}
	sma_table_free(&node->forwarding.lft);
	sma_table_free(&node->forwarding.mft);
	sma_traps_free(node);
}

void sma_free(struct sma_node *node)
{
	free_settings(node);
	free(node->ports);
	free(node->end_ports);
}

void sma_power_on(struct sma_node *node)
{
	free_settings(node);
	for (unsigned number = 0; number <= node->port_count; number++) {
		struct link_rate best = node->ports[number].best_rate;

		node->ports[number] = (struct sma_port){
			.state = SMA_DOWN,
			.physical = SMA_POLLING,
			.rate = best,
			.best_rate = best,
			.widths_enabled = sma_widths_up_to(best),
			.speeds_enabled = sma_speeds_up_to(best),
			.extended_speeds_enabled = sma_extended_speeds_up_to(best),
			.down_default = SMA_POLLING,
			.mtu = node->abilities.mtu_cap,
			.vls = sma_vl_cap(node, number),
		};
	}
	for (unsigned i = 0; i < end_port_count(node); i++) {
		struct sma_end_port *end = &node->end_ports[i];

		*end = (struct sma_end_port){ .guid = end->guid,
					      .prefix = DEFAULT_PREFIX,
					      .extra_capabilities = end->extra_capabilities };
	}
	node->forwarding = (struct sma_switch){ 0 };
	if (node->type == SMA_SWITCH) {
		node->ports[0].state = node->abilities.enhanced_port0 ? SMA_INIT : SMA_ACTIVE;
		node->ports[0].physical = SMA_LINK_UP;
	}
}

static uint16_t node_info(struct request *request)
{
	const struct sma_node *node = request->node;
	uint8_t *data = request->data;

	data[0] = data[1] = 1; /* base and class version */
	data[2] = node->type;
	data[3] = node->port_count;
	put_be64(data + 4, node->system_guid);
	put_be64(data + 12, node->guid);
	put_be64(data + 20, sma_end_port(node, request->port)->guid);
	put_be16(data + 28, node->abilities.partition_cap);
	put_be16(data + 30, node->device_id);
	put_be32(data + 32, node->revision);
	put_be32(data + 36, (uint32_t)request->port << 24 | (node->vendor_id & 0xffffff));
	return STATUS_OK;
}

static uint16_t node_description(struct request *request)
{
	memcpy(request->data, request->node->description, SMA_DESCRIPTION_BYTES);
	return STATUS_OK;
}

static uint16_t subnet_attribute(struct request *request, const struct sma_answer *recorded)
{
	static const struct {
		uint16_t id;
		attribute_fn *handle;
		bool read_only, of_switches;
	} attributes[] = {
		{ UMAD_SM_ATTR_NODE_DESC, node_description, .read_only = true },
		{ UMAD_SM_ATTR_NODE_INFO, node_info, .read_only = true },
		{ UMAD_SM_ATTR_PORT_INFO, sma_port_info },
		{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, sma_vendor_port_info },
		{ UMAD_SM_ATTR_GUID_INFO, sma_guid_info },
		{ UMAD_SM_ATTR_PKEY_TABLE, sma_pkey_table },
		{ UMAD_SM_ATTR_SLVL_TABLE, sma_sl_to_vl_table },
		{ UMAD_SM_ATTR_VL_ARB_TABLE, sma_vlarb_table },
		{ UMAD_SM_ATTR_SWITCH_INFO, sma_switch_info, .of_switches = true },
		{ UMAD_SM_ATTR_LINEAR_FT, sma_linear_table, .of_switches = true },
		{ UMAD_SM_ATTR_MCAST_FT, sma_multicast_table, .of_switches = true },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(attributes); i++)
		if (attributes[i].id == request->header.attribute &&
		    !(attributes[i].read_only && request->is_set) &&
		    (!attributes[i].of_switches || request->node->type == SMA_SWITCH))
			return attributes[i].handle(request);
	if (request->header.attribute >= VENDOR_VIRTUALIZATION_INFO &&
	    request->header.attribute <= VENDOR_VPORT_PKEY_TABLE &&
	    sma_can_virtualize(request->node))
		return sma_virtual_attribute(request);
	return sma_vendor_attribute(request, recorded);
}

/* The lease lets a subnet whose manager died with its key be read again, and so recovered. */
static bool m_key_admits(struct request *request)
{
	struct sma_node *node = request->node;
	struct sma_end_port *end = sma_end_port(node, request->port);

	if (sma_lease_expired(node, end->lease_ends))
		end->lease_ends = end->m_key_protection = 0;
	if (!end->m_key || end->m_key == get_be64(request->mad + MAD_KEY_OFFSET)) {
		end->lease_ends = 0;
		return true;
	}
	if (request->header.method == UMAD_METHOD_GET &&
	    end->m_key_protection < PROTECT_IS_SILENT) {
		request->hide_key = end->m_key_protection == PROTECT_HIDES_KEY;
		return true;
	}
	sma_count_violation(&end->m_key_violations);
	if (end->m_key_lease && !end->lease_ends)
		end->lease_ends = clock_now(node->clock) + end->m_key_lease * SECONDS;
	sma_trap_bad_m_key(request);
	return false;
}

uint16_t sma_check_header(const struct request *request, uint8_t class_version)
{
	if (request->mad[0] != UMAD_BASE_VERSION || request->header.class_version != class_version)
		return UMAD_STATUS_BAD_VERSION;
	if (request->header.method != UMAD_METHOD_GET && !request->is_set)
		return UMAD_STATUS_METHOD_NOT_SUPPORTED;
	return STATUS_OK;
}

enum sma_verdict sma_answer(struct request *request, uint16_t status)
{
	mad_make_response(request->mad, status);
	return SMA_ANSWERED;
}

void sma_write_class_port_info(struct request *request, uint16_t capabilities)
{
	memset(request->data, 0, MAD_BYTES - MAD_DATA_OFFSET);
	request->data[0] = UMAD_BASE_VERSION;
	request->data[1] = request->header.class_version;
	put_be16(request->data + 2, capabilities);
	put_be32(request->data + 4, RESPONSE_TIME);
}

static enum sma_verdict subnet_agent(struct request *request)
{
	const struct mad_header *header = &request->header;

	if (header->attribute == UMAD_SM_ATTR_SM_INFO)
		return SMA_NOT_MINE;
	if (header->method == UMAD_METHOD_TRAP_REPRESS) {
		if (!m_key_admits(request) || sma_repress_trap(request->node, header->tid))
			return SMA_CONSUMED;
		return SMA_NOT_MINE; /* software sends traps, too */
	}

	uint16_t status = sma_check_header(request, 1);
	if (status != STATUS_OK)
		return sma_answer(request, status);
	if (!m_key_admits(request))
		return SMA_CONSUMED;
	if (!request->is_set)
		memset(request->data, 0, SMP_DATA_BYTES);

	const struct sma_answer *recorded = sma_recorded_answer(request->node, header, false);
	if (recorded && recorded->silent)
		return SMA_CONSUMED;
	return sma_answer(request, recorded && recorded->status
					   ? recorded->status
					   : subnet_attribute(request, recorded));
}

enum sma_verdict sma_process(struct sma_node *node, unsigned port, uint16_t source_lid,
			     uint8_t *mad)
{
	struct request request = {
		.node = node,
		.port = port,
		.source_lid = source_lid,
		.header = mad_header_read(mad),
		.mad = mad,
		.data = mad + MAD_DATA_OFFSET,
	};
	uint8_t method = request.header.method;

	request.is_set = method == UMAD_METHOD_SET;
	if ((method & UMAD_METHOD_RESP_MASK) || method == UMAD_METHOD_TRAP)
		return SMA_NOT_MINE;
	if (mad_class_is_smp(request.header.class))
		return subnet_agent(&request);
	if (method == UMAD_METHOD_TRAP_REPRESS)
		return SMA_NOT_MINE;
	if (request.header.class == UMAD_CLASS_PERF_MGMT)
		return sma_performance_agent(&request);
	if (request.header.class == UMAD_CLASS_CONG_MGMT)
		return sma_congestion_agent(&request);
	return SMA_NOT_MINE;
}
