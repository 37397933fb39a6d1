#include "sa/layout.h"

/* clang-format off */

#define LAYOUT(variable, name, bytes, ...)                               \
	static const struct field variable##_fields[] = { __VA_ARGS__ }; \
	const struct layout variable = { name, bytes, variable##_fields, \
					 ARRAY_LENGTH(variable##_fields) }

#define RESERVED(bits) { "reserved", bits, MATCH_ALWAYS }
#define LID(name) { name, 16, MATCH_LID }
#define GID(name) { name, 128, MATCH_GID }
#define PKEY(name) { name, 16, MATCH_PKEY }
#define SELECTED(name, match) { name "Selector", 2, MATCH_ALWAYS }, { name, 6, match }
#define MTU SELECTED("MTU", MATCH_MTU)
#define RATE SELECTED("Rate", MATCH_RATE)
#define LIFETIME SELECTED("PacketLifeTime", MATCH_LIFETIME)
#define TWO(name, bits) { name, bits }, { name, bits }
#define FOUR(name, bits) TWO(name, bits), TWO(name, bits)
#define EIGHT(name, bits) FOUR(name, bits), FOUR(name, bits)

const struct layout class_port_info_layout = { "ClassPortInfo", 72 };
const struct layout inform_info_layout = { "InformInfo", 36 };

LAYOUT(node_layout, "NodeRecord", 108,
	LID("LID"), RESERVED(16), { "BaseVersion", 8 }, { "ClassVersion", 8 }, { "NodeType", 8 },
	{ "NumPorts", 8 }, { "SystemImageGUID", 64 }, { "NodeGUID", 64 }, { "PortGUID", 64 },
	{ "PartitionCap", 16 }, { "DeviceID", 16 }, { "Revision", 32 }, { "LocalPortNum", 8 },
	{ "VendorID", 24 }, { "NodeDescription", 512, MATCH_TEXT });

LAYOUT(port_info_layout, "PortInfoRecord", 68,
	LID("EndportLID"), { "PortNum", 8 }, { "Options", 8, MATCH_ALWAYS },
	{ "M_Key", 64 }, { "GIDPrefix", 64 }, { "LID", 16 }, { "MasterSMLID", 16 },
	{ "CapabilityMask", 32, MATCH_CAPABILITIES }, { "DiagCode", 16 },
	{ "M_KeyLeasePeriod", 16 }, { "LocalPortNum", 8 }, { "LinkWidthEnabled", 8 },
	{ "LinkWidthSupported", 8 }, { "LinkWidthActive", 8 }, { "LinkSpeedSupported", 4 },
	{ "PortState", 4 }, { "PortPhysicalState", 4 }, { "LinkDownDefaultState", 4 },
	{ "M_KeyProtectBits", 2 }, RESERVED(3), { "LMC", 3 }, { "LinkSpeedActive", 4 },
	{ "LinkSpeedEnabled", 4 }, { "NeighborMTU", 4 }, { "MasterSMSL", 4 }, { "VLCap", 4 },
	{ "InitType", 4 }, { "VLHighLimit", 8 }, { "VLArbitrationHighCap", 8 },
	{ "VLArbitrationLowCap", 8 }, { "InitTypeReply", 4 }, { "MTUCap", 4 },
	{ "VLStallCount", 3 }, { "HOQLife", 5 }, { "OperationalVLs", 4 },
	TWO("PartitionEnforcement", 1), TWO("FilterRaw", 1), { "M_KeyViolations", 16 },
	{ "P_KeyViolations", 16 }, { "Q_KeyViolations", 16 }, { "GUIDCap", 8 },
	{ "ClientReregister", 1 }, RESERVED(2), { "SubnetTimeOut", 5 }, RESERVED(3),
	{ "RespTimeValue", 5 }, { "LocalPhyErrors", 4 }, { "OverrunErrors", 4 },
	{ "MaxCreditHint", 16 }, RESERVED(8), { "LinkRoundTripLatency", 24 },
	{ "CapabilityMask2", 16, MATCH_CAPABILITIES2 }, { "LinkSpeedExtActive", 4 },
	{ "LinkSpeedExtSupported", 4 }, RESERVED(3), { "LinkSpeedExtEnabled", 5 });

LAYOUT(switch_info_layout, "SwitchInfoRecord", 24,
	LID("LID"), RESERVED(16), { "LinearFDBCap", 16 }, { "RandomFDBCap", 16 },
	{ "MulticastFDBCap", 16 }, { "LinearFDBTop", 16 }, { "DefaultPort", 8 },
	TWO("DefaultMulticastPort", 8), { "LifeTimeValue", 5 }, { "PortStateChange", 1 },
	{ "OptimizedSLtoVLMappingProgramming", 2 }, { "LIDsPerPort", 16 },
	{ "PartitionEnforcementCap", 16 }, TWO("EnforcementCap", 1), TWO("FilterRawCap", 1),
	{ "EnhancedPort0", 1 }, RESERVED(11), { "MulticastFDBTop", 16 });

LAYOUT(link_layout, "LinkRecord", 8,
	LID("FromLID"), { "FromPort", 8 }, { "ToPort", 8 }, LID("ToLID"), RESERVED(16));

LAYOUT(sm_info_layout, "SMInfoRecord", 25,
	LID("LID"), RESERVED(16), { "GUID", 64 }, { "SM_Key", 64 }, { "ActCount", 32 },
	{ "Priority", 4 }, { "SMState", 4 });

LAYOUT(guid_info_layout, "GUIDInfoRecord", 72,
	LID("LID"), { "BlockNum", 8 }, RESERVED(8), RESERVED(32), EIGHT("GUID", 64));

LAYOUT(pkey_table_layout, "P_KeyTableRecord", 72,
	LID("LID"), { "BlockNum", 16 }, { "PortNum", 8 }, RESERVED(24), { "P_KeyTable", 512 });

LAYOUT(sl2vl_layout, "SLtoVLMappingTableRecord", 16,
	LID("LID"), { "InputPortNum", 8 }, { "OutputPortNum", 8 }, RESERVED(32),
	{ "SLtoVLMappingTable", 64 });

LAYOUT(vlarb_layout, "VLArbitrationTableRecord", 72,
	LID("LID"), { "OutputPortNum", 8 }, { "BlockNum", 8 }, RESERVED(32),
	{ "VLArbitrationTable", 512 });

LAYOUT(lft_layout, "LinearForwardingTableRecord", 72,
	LID("LID"), { "BlockNum", 16 }, RESERVED(32), { "LinearForwardingTable", 512 });

LAYOUT(mft_layout, "MulticastForwardingTableRecord", 72,
	LID("LID"), { "Position", 4 }, RESERVED(3), { "BlockNum", 9 }, RESERVED(32),
	{ "MulticastForwardingTable", 512 });

/* A request for paths says how to build them; only those to a group are matched afterwards. */
LAYOUT(path_layout, "PathRecord", 64,
	{ "ServiceID", 8, MATCH_ALWAYS }, { "ServiceID", 56, MATCH_ALWAYS }, GID("DGID"),
	GID("SGID"), { "DLID", 16 }, { "SLID", 16 }, { "RawTraffic", 1, MATCH_ALWAYS }, RESERVED(3),
	{ "FlowLabel", 20 }, { "HopLimit", 8 }, { "TClass", 8 }, { "Reversible", 1, MATCH_ALWAYS },
	{ "NumbPath", 7, MATCH_ALWAYS }, PKEY("P_Key"), { "QoSClass", 12, MATCH_ALWAYS }, { "SL", 4 },
	MTU, RATE, LIFETIME, { "Preference", 8, MATCH_ALWAYS }, RESERVED(48));

/* As many GIDs as it counts take the place of the last field. */
LAYOUT(multipath_layout, "MultiPathRecord", 24,
	{ "RawTraffic", 1 }, RESERVED(3), { "FlowLabel", 20 }, { "HopLimit", 8 }, { "TClass", 8 },
	{ "Reversible", 1 }, { "NumbPath", 7 }, PKEY("P_Key"), { "QoSClass", 12 }, { "SL", 4 },
	MTU, RATE, LIFETIME, { "ServiceID", 8 }, { "IndependenceSelector", 2 }, RESERVED(6),
	{ "SGIDCount", 8 }, { "DGIDCount", 8 }, { "ServiceID", 56 }, { "SDGID", 0 });

LAYOUT(member_layout, "MCMemberRecord", 52,
	{ "MGID", 128 }, GID("PortGID"), { "Q_Key", 32 }, { "MLID", 16 }, MTU, { "TClass", 8 },
	PKEY("P_Key"), RATE, LIFETIME, { "SL", 4 }, { "FlowLabel", 20 }, { "HopLimit", 8 },
	{ "Scope", 4 }, { "JoinState", 4 }, { "ProxyJoin", 1 }, RESERVED(23));

LAYOUT(service_layout, "ServiceRecord", 176,
	{ "ServiceID", 64 }, GID("ServiceGID"), PKEY("ServiceP_Key"), RESERVED(16),
	{ "ServiceLease", 32, MATCH_ALWAYS }, { "ServiceKey", 128 },
	{ "ServiceName", 512, MATCH_TEXT }, EIGHT("ServiceData8", 8), EIGHT("ServiceData8", 8),
	EIGHT("ServiceData16", 16), FOUR("ServiceData32", 32), TWO("ServiceData64", 64));

LAYOUT(inform_record_layout, "InformInfoRecord", 60,
	GID("SubscriberGID"), { "Enum", 16 }, RESERVED(48), { "GID", 128 }, { "LIDRangeBegin", 16 },
	{ "LIDRangeEnd", 16 }, RESERVED(16), { "IsGeneric", 8 }, { "Subscribe", 8 }, { "Type", 16 },
	{ "TrapNumber", 16 }, { "QPN", 24 }, RESERVED(3), { "RespTimeValue", 5 }, RESERVED(8),
	{ "ProducerType", 24 });

/* clang-format on */
