/* Records that describe the SA itself, and nodes, ports, cables and managers. */
#include "mad/wire/ib.h"
#include "sa/query.h"

enum {
	RESPONSE_TIME = 18, /* 4.096 us * 2^18 is about a second */
	CAP_NOTICES = 1 << 1,
	CAP2_SEND_ONLY_FULL_MEMBER = 1 << 12,
	CAP2_WIDTH_2X = 1 << 13,
	CAP2_SPEED_HDR = 1 << 15,
	CLIENT_REREGISTER = 0x80,
};

static void give_class_port_info(struct query *query)
{
	uint32_t more = UMAD_SA_CAP_MASK2_IS_QOS_SUP | UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP |
			UMAD_SA_CAP_MASK2_IS_ADDITIONAL_GUID_SUP |
			UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
			UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
			UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP |
			CAP2_SEND_ONLY_FULL_MEMBER | CAP2_WIDTH_2X | CAP2_SPEED_HDR;
	ib_class_port_info_t info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = UMAD_SA_CLASS_VERSION,
		.cap_mask = htobe16(CAP_NOTICES | UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP |
				    UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
				    UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP),
		.cap_mask2_resp_time = htobe32(more << IB_CLASS_CAPMASK2_SHIFT | RESPONSE_TIME),
		.redir_qp = htobe32(1),
		.redir_qkey = htobe32(QP1_QKEY),
		.trap_qkey = htobe32(QP1_QKEY),
	};

	query_add(query, &info);
}

/* A port and its fabric as last seen, or as published if it is no longer there. */
struct live_port {
	const struct fabric *fabric;
	const struct port *port;
};

static struct live_port latest(const struct query *query, const struct port *port)
{
	const struct sa_host *host = &query->sa->host;
	const struct fabric *live = host->live_fabric(host->context);
	const struct node *node = port_node(query->fabric, port);
	uint32_t index = fabric_find_port(live, node->guid, port->number);

	if (index == NO_INDEX || port_node(live, fabric_port(live, index))->type != node->type)
		return (struct live_port){ query->fabric, port };
	return (struct live_port){ live, fabric_port(live, index) };
}

static void visit_node(struct query *query, const struct port *port)
{
	struct live_port seen = latest(query, port);
	const struct node *node = port_node(seen.fabric, seen.port);
	ib_node_record_t record = {
		.lid = htobe16(port->lid),
		.node_info = {
			.base_version = UMAD_BASE_VERSION,
			.class_version = 1,
			.node_type = node->type,
			.num_ports = node->port_count,
			.sys_guid = htobe64(node->system_guid),
			.node_guid = htobe64(node->guid),
			.port_guid = htobe64(port->guid),
			.partition_cap = htobe16(node->partition_cap),
			.device_id = htobe16(node->device_id),
			.revision = htobe32(node->revision),
			.port_num_vendor_id = htobe32((uint32_t)port->number << 24 | node->vendor_id),
		},
	};

	memcpy(&record.node_desc, node->description, strnlen(node->description, DESCRIPTION_BYTES));
	query_offer(query, &record);
}

static void visit_port_info(struct query *query, const struct port *port)
{
	ib_portinfo_record_t record = {
		.lid = query_lid(query, port),
		.port_num = port->number,
	};
	memcpy(&record.port_info, latest(query, port).port->info, SMP_DATA_BYTES);
	record.port_info.m_key = 0;
	record.port_info.subnet_timeout &= ~CLIENT_REREGISTER;
	query_offer(query, &record);
}

static void visit_switch_info(struct query *query, const struct port *port)
{
	struct live_port seen = latest(query, port);
	uint32_t index = port_node(seen.fabric, seen.port)->switch_index;
	ib_switch_info_record_t record = { .lid = htobe16(port->lid) };

	memcpy(&record.switch_info, seen.fabric->switches.items[index].info,
	       sizeof(record.switch_info));
	query_offer(query, &record);
}

static void visit_link(struct query *query, const struct port *from)
{
	const struct port *to = from->peer != NO_INDEX ? query_port(query, from->peer) : NULL;

	if (to)
		query_offer(query, &(ib_link_record_t){
					   .from_lid = query_lid(query, from),
					   .from_port_num = from->number,
					   .to_port_num = to->number,
					   .to_lid = query_lid(query, to),
				   });
}

static void offer_manager(void *context, const uint8_t *sm_info)
{
	struct query *query = context;
	const struct port *port = port_with_guid(query->subnet, get_be64(sm_info));

	if (!port || !query_sees(query, port))
		return;

	ib_sminfo_record_t record = { .lid = htobe16(port->lid) };
	memcpy(&record.sm_info, sm_info, sizeof(record.sm_info));
	record.sm_info.sm_key = 0;
	query_offer(query, &record);
}

static void give_managers(struct query *query)
{
	const struct sa_host *host = &query->sa->host;

	host->each_manager(host->context, offer_manager, query);
}

const struct record_type class_port_info_type = {
	UMAD_ATTR_CLASS_PORT_INFO,
	&class_port_info_layout,
	.only_method = UMAD_METHOD_GET,
	.begin = give_class_port_info,
};
const struct record_type node_type = { UMAD_SA_ATTR_NODE_REC, &node_layout,
				       .visit_port = visit_node, OF_END_PORTS };
const struct record_type port_info_type = { UMAD_SA_ATTR_PORT_INFO_REC, &port_info_layout,
					    .visit_port = visit_port_info };
const struct record_type switch_info_type = { UMAD_SA_ATTR_SWITCH_INFO_REC, &switch_info_layout,
					      .visit_port = visit_switch_info, OF_SWITCHES };
const struct record_type link_type = { UMAD_SA_ATTR_LINK_REC, &link_layout,
				       .visit_port = visit_link };
const struct record_type sm_info_type = { UMAD_SA_ATTR_SM_INFO_REC, &sm_info_layout,
					  .begin = give_managers };
