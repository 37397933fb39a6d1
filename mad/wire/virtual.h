/* The attributes of virtual ports, as ConnectX-4 and later have them. The IBTA's annex gives them
 * other IDs and layouts. Offsets are into the SMP's data. */
#pragma once

#include "mad/wire/vendor.h"

enum virtual_attribute {
	VENDOR_VPORT_INFO = VENDOR_VIRTUALIZATION_INFO + 1,
	VENDOR_VNODE_INFO,
	VENDOR_VPORT_STATE,
	VENDOR_VNODE_DESCRIPTION,
	VENDOR_VPORT_GUID_INFO,
	VENDOR_VPORT_PKEY_TABLE,
};

/* Inferred from the annex. A block's number is in the lower half of the modifier. */
enum { VPORT_INDEX_SHIFT = 16 };

enum {
	VIRTUALIZATION_CAP = 0,
	VIRTUALIZATION_TOP = 2, /* the highest index in use */
	VIRTUALIZATION_FLAGS = 4,
	VIRTUALIZATION_IS_ON = 0x80,
	VIRTUALIZATION_REREGISTER = 0x40,
	VIRTUALIZATION_CHANGED = 0x20, /* writing it clears it, as is inferred from SwitchInfo */
	VIRTUALIZATION_REVISION = 6,

	VPORT_FLAGS = 0, /* below the state */
	VPORT_REREGISTER = 0x08,
	VPORT_LID_REQUIRED = 0x04,
	VPORT_GUID_CAP = 1,
	VPORT_CAPABILITIES = 2,
	VPORT_LID = 8,
	VPORT_LID_BY_INDEX = 10,
	VPORT_GUID = 12,

	VNODE_PARTITION_CAP = 0,
	VNODE_PORT_NUMBER = 2,
	VNODE_PORT_COUNT = 3,
	VNODE_GUID = 4,

	VPORT_STATES_IN_BLOCK = 128,
};

/* These are vendor notices, with the number at their end. */
enum virtual_trap {
	TRAP_VPORT_LOCAL_CHANGE = 1144,
	TRAP_VPORT_STATE = 1146,
	TRAP_VPORT_BAD_PKEY = 1257,
	TRAP_VPORT_BAD_QKEY = 1258,
};

enum { VPORT_TRAP_LID = 12, VPORT_TRAP_NUMBER = 62 };

static inline uint8_t vport_state(const uint8_t *info)
{
	return info[VPORT_FLAGS] >> 4;
}

static inline void vport_set_state(uint8_t *info, unsigned state)
{
	info[VPORT_FLAGS] = state << 4 | (info[VPORT_FLAGS] & 0xf);
}

static inline uint64_t vport_guid(const uint8_t *info)
{
	return get_be64(info + VPORT_GUID);
}

/* Where in its byte of VPortState, which is index % VPORT_STATES_IN_BLOCK / 2, a state lies. */
static inline unsigned vport_state_shift(unsigned index)
{
	return index % 2 ? 0 : 4;
}

static inline uint8_t vport_state_in_block(const uint8_t *block, unsigned index)
{
	return block[index % VPORT_STATES_IN_BLOCK / 2] >> vport_state_shift(index) & 0xf;
}
