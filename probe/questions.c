#include "probe/questions.h"

#include "fabric/port_tables.h"
#include "mad/wire/port_info.h"

#define CAP_HIERARCHY_INFO 0x80000000u

enum { PERFORMANCE = UMAD_CLASS_PERF_MGMT, CONGESTION = UMAD_CLASS_CONG_MGMT };
enum { LOW_TABLE = 1 << 16, HIGH_TABLE = 3 << 16 };

/* What a sample must be or have. */
enum trait {
	SWITCH = 1 << 0,
	ADAPTER = 1 << 1,
	LINKED = 1 << 2,
	EXTENDED_SPEEDS = 1 << 3,
	ENFORCES = 1 << 4,
	MULTICASTS = 1 << 5,
	MAPS_SLS = 1 << 6,
	ARBITRATES = 1 << 7,
	HAS_HIERARCHY = 1 << 8,
	NVIDIA = 1 << 9,
	ADAPTIVE = 1 << 10,
	PRIVATE_LFTS = 1 << 11,
	EXTENDED_NODE = 1 << 12,
	VIRTUALIZES = 1 << 13,
	ROUTED = 1 << 14, /* GMPs get there */
};

enum { NO_PORT, PORT_BELOW, PORT_ABOVE }; /* where a switch's port goes in the modifier */

static const struct question {
	const char *name;
	uint16_t attribute;
	unsigned traits;
	uint32_t modifier;
	uint8_t port;
	uint8_t count; /* of modifiers from that one on; 0 stands for 1 */
	uint8_t class; /* 0 for an SMP */
} questions[] = {
	{ "NodeInfo", UMAD_SM_ATTR_NODE_INFO },
	{ "NodeDescription", UMAD_SM_ATTR_NODE_DESC },
	{ "PortInfo", UMAD_SM_ATTR_PORT_INFO },
	{ "PortInfo", UMAD_SM_ATTR_PORT_INFO, EXTENDED_SPEEDS, PORT_INFO_EXTENDED_SPEEDS },
	{ "PortInfo", UMAD_SM_ATTR_PORT_INFO, SWITCH | LINKED, 0, PORT_BELOW },
	{ "PortInfo", UMAD_SM_ATTR_PORT_INFO, SWITCH | LINKED | EXTENDED_SPEEDS,
	  PORT_INFO_EXTENDED_SPEEDS, PORT_BELOW },
	{ "SwitchInfo", UMAD_SM_ATTR_SWITCH_INFO, SWITCH },
	{ "GUIDInfo", UMAD_SM_ATTR_GUID_INFO, ADAPTER },
	{ "P_KeyTable", UMAD_SM_ATTR_PKEY_TABLE },
	{ "P_KeyTable", UMAD_SM_ATTR_PKEY_TABLE, LINKED | ENFORCES, 0, PORT_ABOVE },
	{ "SLtoVLMappingTable", UMAD_SM_ATTR_SLVL_TABLE, LINKED | MAPS_SLS, 0, PORT_BELOW },
	{ "VLArbitrationTable", UMAD_SM_ATTR_VL_ARB_TABLE, ARBITRATES, LOW_TABLE, PORT_BELOW },
	{ "VLArbitrationTable", UMAD_SM_ATTR_VL_ARB_TABLE, ARBITRATES, HIGH_TABLE, PORT_BELOW },
	{ "LinearForwardingTable", UMAD_SM_ATTR_LINEAR_FT, SWITCH, .count = PROBED_LFT_BLOCKS },
	{ "MulticastForwardingTable", UMAD_SM_ATTR_MCAST_FT, MULTICASTS },
	{ "HierarchyInfo", ATTRIBUTE_HIERARCHY_INFO, HAS_HIERARCHY },
	{ "HierarchyInfo", ATTRIBUTE_HIERARCHY_INFO, SWITCH | HAS_HIERARCHY, 1,
	  .count = PROBED_HIERARCHY_PORTS },

	{ "GeneralInfo", VENDOR_GENERAL_INFO, NVIDIA, GENERAL_HARDWARE, .count = 3 },
	{ "GeneralInfo", VENDOR_GENERAL_INFO, NVIDIA, GENERAL_CAPABILITIES },
	{ "ExtendedPortInfo", UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, NVIDIA | LINKED, 0, PORT_BELOW },
	{ "ExtendedNodeInfo", VENDOR_EXTENDED_NODE_INFO, EXTENDED_NODE },
	{ "PrivateLFTInfo", VENDOR_PRIVATE_LFT_INFO, SWITCH | PRIVATE_LFTS },
	{ "ARInfo", VENDOR_AR_INFO, SWITCH | ADAPTIVE },
	{ "ARLinearForwardingTable", VENDOR_AR_LINEAR_TABLE, SWITCH | ADAPTIVE,
	  .count = PROBED_AR_BLOCKS },
	{ "ARGroupTable", VENDOR_AR_GROUP_TABLE, SWITCH | ADAPTIVE, .count = PROBED_GROUP_BLOCKS },
	{ "VirtualizationInfo", VENDOR_VIRTUALIZATION_INFO, ADAPTER | VIRTUALIZES },
	{ "VPortGUIDInfo", VENDOR_VPORT_GUID_INFO, ADAPTER | VIRTUALIZES },
	{ "VPortGUIDInfo", VENDOR_VPORT_GUID_INFO, ADAPTER | VIRTUALIZES, 1 << VPORT_INDEX_SHIFT },
	{ "VPortState", VENDOR_VPORT_STATE, ADAPTER | VIRTUALIZES },
	{ "VPortInfo", VENDOR_VPORT_INFO, ADAPTER | VIRTUALIZES },
	{ "VPortInfo", VENDOR_VPORT_INFO, ADAPTER | VIRTUALIZES, 1 << VPORT_INDEX_SHIFT },
	{ "VNodeInfo", VENDOR_VNODE_INFO, ADAPTER | VIRTUALIZES },
	{ "VPortPKeyTable", VENDOR_VPORT_PKEY_TABLE, ADAPTER | VIRTUALIZES, .count = 2 },

	{ "ClassPortInfo", UMAD_ATTR_CLASS_PORT_INFO, ROUTED, .class = PERFORMANCE },
	{ "PortCounters", ATTRIBUTE_PORT_COUNTERS, ROUTED | LINKED, .class = PERFORMANCE },
	{ "PortCountersExtended", ATTRIBUTE_PORT_COUNTERS_EXTENDED, ROUTED | LINKED,
	  .class = PERFORMANCE },
	{ "ClassPortInfo", UMAD_ATTR_CLASS_PORT_INFO, ROUTED, .class = CONGESTION },
	{ "CongestionInfo", ATTRIBUTE_CONGESTION_INFO, ROUTED, .class = CONGESTION },
	{ "SwitchPortCongestionSetting", ATTRIBUTE_SWITCH_PORT_CONGESTION, SWITCH | ROUTED,
	  .count = 9, .class = CONGESTION },
};

static unsigned vendor_traits(const struct recorded_kind *kind)
{
	const uint8_t *mask = recorded_smp(kind, VENDOR_GENERAL_INFO, GENERAL_CAPABILITIES);

	if (!mask)
		return 0;
	return (vendor_can_route_adaptively(mask) ? ADAPTIVE : 0) |
	       (vendor_can(mask, VENDOR_CAP_PRIVATE_LFT) ? PRIVATE_LFTS : 0) |
	       (vendor_can(mask, VENDOR_CAP_EXTENDED_NODE_INFO) ? EXTENDED_NODE : 0) |
	       (vendor_can(mask, VENDOR_CAP_VIRTUALIZATION) ? VIRTUALIZES : 0);
}

/* From a limited member, a GMP could raise a trap about a bad P_Key. */
static bool gmps_get_there(const struct fabric *fabric, const struct port *end,
			   const struct port *link)
{
	const struct port *own = fabric_port(fabric, fabric->manager_port);

	return end->lid && own->lid && link->state == PORT_ACTIVE &&
	       (!own->number || own->state == PORT_ACTIVE) &&
	       (port_membership(fabric, own, PKEY_DEFAULT) & PKEY_FULL_MEMBER) &&
	       port_membership(fabric, end, PKEY_DEFAULT);
}

static unsigned traits_of(const struct fabric *fabric, const struct port *end,
			  const struct recorded_kind *kind)
{
	const struct node *node = port_node(fabric, end);
	const struct port *link = node_port(fabric, node, kind->link_port);
	unsigned traits = vendor_traits(kind) | (node->type == NODE_SWITCH ? SWITCH : ADAPTER);

	if (node->type == NODE_SWITCH) {
		const struct switch_node *tables = &fabric->switches.items[node->switch_index];

		traits |=
			(tables->partition_cap ? ENFORCES : 0) | (tables->mft_cap ? MULTICASTS : 0);
	}
	if (kind->link_port && link->vl_cap > VLS_1 && link->vlarb_low_cap && link->vlarb_high_cap)
		traits |= ARBITRATES;
	return traits | (kind->link_port ? LINKED : 0) |
	       (end->capabilities & CAP_EXTENDED_SPEEDS ? EXTENDED_SPEEDS : 0) |
	       (end->capabilities & CAP_SL_MAPPING ? MAPS_SLS : 0) |
	       (end->capabilities & CAP_HIERARCHY_INFO ? HAS_HIERARCHY : 0) |
	       (device_has_general_info(node->vendor_id, node->device_id) ? NVIDIA : 0) |
	       (gmps_get_there(fabric, end, link) ? ROUTED : 0);
}

/* Each silence costs seconds. One in a class of GMPs stands for the class. */
static bool met_silence(const struct recorded_kind *kind, const struct recorded_answer *question)
{
	VEC_FOREACH (answer, &kind->answers)
		if (!answer->time_count && answer->class == question->class &&
		    (answer->class != CLASS_SMP || answer->attribute == question->attribute ||
		     answer->attribute == UMAD_SM_ATTR_NODE_INFO))
			return true;
	return false;
}

bool next_question(struct question_cursor *cursor, const struct fabric *fabric,
		   const struct port *end, const struct recorded_kind *kind,
		   struct recorded_answer *question)
{
	unsigned traits = traits_of(fabric, end, kind);
	uint32_t port = traits & SWITCH ? kind->link_port : 0;

	for (; cursor->row < ARRAY_LENGTH(questions); cursor->row++, cursor->repeat = 0) {
		const struct question *row = &questions[cursor->row];

		*question = (struct recorded_answer){ .class = row->class ? row->class : CLASS_SMP,
						      .attribute = row->attribute,
						      .modifier = row->modifier + cursor->repeat };
		if (row->port)
			question->modifier |= row->port == PORT_ABOVE ? port << 16 : port;
		snprintf(question->name, sizeof(question->name), "%s", row->name);
		if (!(row->traits & ~traits) && cursor->repeat++ < MAX(row->count, 1) &&
		    !met_silence(kind, question))
			return true;
	}
	return false;
}
