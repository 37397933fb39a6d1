/* The fields of PortInfo that a manager reads and sets, as one table, so that whole sets of them
 * can be compared. A plan is held against every port of the fabric, so access is inline. */
#pragma once

#include "base/bytes.h"
#include "base/util.h"

enum port_field {
	/* Settings. */
	FIELD_M_KEY,
	FIELD_PREFIX,
	FIELD_LID,
	FIELD_SM_LID,
	FIELD_M_KEY_LEASE,
	FIELD_M_KEY_PROTECTION,
	FIELD_LMC,
	FIELD_MTU,
	FIELD_VL_HIGH_LIMIT,
	FIELD_VL_STALL_COUNT,
	FIELD_HOQ_LIFETIME,
	FIELD_VLS,
	FIELD_ENFORCEMENT, /* inbound and outbound */
	FIELD_SUBNET_TIMEOUT,
	FIELD_SM_SL,
	FIELD_LINK_DOWN_DEFAULT,
	FIELD_TRAP_SUPPRESSION,
	FIELD_LOCAL_PHY_ERRORS,
	FIELD_OVERRUN_ERRORS,
	SETTING_FIELDS,
	/* Commands, for which 0 means no change. */
	FIELD_STATE = SETTING_FIELDS,
	FIELD_PHYSICAL_STATE,
	FIELD_CLIENT_REREGISTER,
	FIELD_WIDTH_ENABLED,
	FIELD_SPEED_ENABLED,
	FIELD_EXTENDED_SPEED_ENABLED,
	FIELD_EXTENDED_SPEED2_ENABLED,
	WRITABLE_FIELDS,
	/* Read only. */
	FIELD_CAPABILITIES = WRITABLE_FIELDS,
	FIELD_VL_CAP,
	FIELD_VLARB_HIGH_CAP,
	FIELD_VLARB_LOW_CAP,
	FIELD_MTU_CAP,
	FIELD_GUID_CAP,
	FIELD_RESPONSE_TIME,
	FIELD_WIDTH_SUPPORTED,
	FIELD_SPEED_SUPPORTED,
	FIELD_EXTENDED_SPEED_SUPPORTED,
};

enum { PHYSICAL_POLLING = 2, PHYSICAL_DISABLED = 3 };

/* In the attribute modifier: the manager understands extended speeds. */
#define PORT_INFO_EXTENDED_SPEEDS 0x80000000u

struct port_field_place {
	const char *name;
	uint8_t byte, bits, shift; /* fields of over 8 bits are whole bytes */
};

static const struct port_field_place port_fields[] = {
	[FIELD_M_KEY] = { "M_Key", 0, 64 },
	[FIELD_PREFIX] = { "GidPrefix", 8, 64 },
	[FIELD_LID] = { "LID", 16, 16 },
	[FIELD_SM_LID] = { "MasterSMLID", 18, 16 },
	[FIELD_CAPABILITIES] = { "CapabilityMask", 20, 32 },
	[FIELD_M_KEY_LEASE] = { "M_KeyLeasePeriod", 26, 16 },
	[FIELD_WIDTH_ENABLED] = { "LinkWidthEnabled", 29, 8 },
	[FIELD_WIDTH_SUPPORTED] = { "LinkWidthSupported", 30, 8 },
	[FIELD_SPEED_SUPPORTED] = { "LinkSpeedSupported", 32, 4, 4 },
	[FIELD_STATE] = { "PortState", 32, 4 },
	[FIELD_PHYSICAL_STATE] = { "PortPhysicalState", 33, 4, 4 },
	[FIELD_LINK_DOWN_DEFAULT] = { "LinkDownDefaultState", 33, 4 },
	[FIELD_M_KEY_PROTECTION] = { "M_KeyProtectBits", 34, 2, 6 },
	[FIELD_LMC] = { "LMC", 34, 3 },
	[FIELD_SPEED_ENABLED] = { "LinkSpeedEnabled", 35, 4 },
	[FIELD_MTU] = { "NeighborMTU", 36, 4, 4 },
	[FIELD_SM_SL] = { "MasterSMSL", 36, 4 },
	[FIELD_VL_CAP] = { "VLCap", 37, 4, 4 },
	[FIELD_VL_HIGH_LIMIT] = { "VLHighLimit", 38, 8 },
	[FIELD_VLARB_HIGH_CAP] = { "VLArbitrationHighCap", 39, 8 },
	[FIELD_VLARB_LOW_CAP] = { "VLArbitrationLowCap", 40, 8 },
	[FIELD_MTU_CAP] = { "MTUCap", 41, 4 },
	[FIELD_VL_STALL_COUNT] = { "VLStallCount", 42, 3, 5 },
	[FIELD_HOQ_LIFETIME] = { "HOQLife", 42, 5 },
	[FIELD_VLS] = { "OperationalVLs", 43, 4, 4 },
	[FIELD_ENFORCEMENT] = { "PartitionEnforcement", 43, 2, 2 },
	[FIELD_GUID_CAP] = { "GUIDCap", 50, 8 },
	[FIELD_CLIENT_REREGISTER] = { "ClientReregister", 51, 1, 7 },
	[FIELD_TRAP_SUPPRESSION] = { "MulticastPKeyTrapSuppressionEnabled", 51, 2, 5 },
	[FIELD_SUBNET_TIMEOUT] = { "SubnetTimeout", 51, 5 },
	[FIELD_RESPONSE_TIME] = { "RespTimeValue", 52, 5 },
	[FIELD_LOCAL_PHY_ERRORS] = { "LocalPhyErrors", 53, 4, 4 },
	[FIELD_OVERRUN_ERRORS] = { "OverrunErrors", 53, 4 },
	[FIELD_EXTENDED_SPEED2_ENABLED] = { "LinkSpeedExtEnabled2", 56, 3 },
	[FIELD_EXTENDED_SPEED_SUPPORTED] = { "LinkSpeedExtSupported", 62, 4 },
	[FIELD_EXTENDED_SPEED_ENABLED] = { "LinkSpeedExtEnabled", 63, 5 },
};

static inline uint64_t port_info_get(const uint8_t *info, enum port_field field)
{
	const struct port_field_place *place = &port_fields[field];
	const uint8_t *at = info + place->byte;

	if (place->bits <= 8)
		return *at >> place->shift & ((1u << place->bits) - 1);
	return place->bits == 16 ? get_be16(at) : place->bits == 32 ? get_be32(at) : get_be64(at);
}

/* Microseconds that a RespTimeValue stands for. */
static inline int64_t response_time_of(unsigned value)
{
	return (INT64_C(4096) << value) / 1000;
}

/* Of an end port: how long its agent may take. */
static inline int64_t port_info_response_time(const uint8_t *info)
{
	return response_time_of(port_info_get(info, FIELD_RESPONSE_TIME));
}

/* For the writable fields. */
static inline void port_info_set(uint8_t *info, enum port_field field, uint64_t value)
{
	const struct port_field_place *place = &port_fields[field];
	uint8_t *at = info + place->byte;

	if (place->bits == 64) {
		put_be64(at, value);
	} else if (place->bits == 16) {
		put_be16(at, value);
	} else if (place->bits <= 8) {
		unsigned mask = ((1u << place->bits) - 1) << place->shift;

		*at = (*at & ~mask) | (value << place->shift & mask);
	}
}

/* Makes a PortInfo that was read fit to be written back: a port refuses its own state. */
static inline void port_info_clear_commands(uint8_t *info)
{
	for (enum port_field field = SETTING_FIELDS; field < WRITABLE_FIELDS; field++)
		port_info_set(info, field, 0);
}
