/* NVIDIA's own SMP attributes, and the devices that know them. Those here are only ever read: too
 * little is public of what a Set does. Offsets are into the SMP's data. */
#pragma once

#include "mad/wire/devices.h"
#include "mad/wire/mad.h"

enum vendor_attribute {
	VENDOR_ATTRIBUTES = 0xff00, /* the first that a vendor may define */
	VENDOR_PRIVATE_LFT_INFO = 0xff10,
	VENDOR_GENERAL_INFO = 0xff17,
	VENDOR_AR_INFO = 0xff20,
	VENDOR_AR_GROUP_TABLE = 0xff21,
	VENDOR_AR_LINEAR_TABLE = 0xff23,
	VENDOR_EXTENDED_NODE_INFO = 0xff91,
	VENDOR_VIRTUALIZATION_INFO = 0xffb0,
};

/* GeneralInfo's modifiers. */
enum { GENERAL_HARDWARE, GENERAL_FIRMWARE, GENERAL_SOFTWARE, GENERAL_CAPABILITIES = 4 };
enum { GENERAL_DEVICE_ID = 2, GENERAL_CAPABILITY_WORDS = 4, PSID_BYTES = 16 };

enum vendor_capability {
	VENDOR_CAP_PRIVATE_LFT = 0,
	VENDOR_CAP_AR = 1,
	VENDOR_CAP_AR_REVISION_1 = 2,
	VENDOR_CAP_EXTENDED_NODE_INFO = 13,
	VENDOR_CAP_VIRTUALIZATION = 15,
};

enum {
	AR_INFO_SUBGROUPS = 2, /* the lower four bits */
	AR_INFO_FLAGS = 3,
	AR_IS_ON = 0x01,
	AR_INFO_EXCLUDED_TRANSPORTS = 15,

	AR_LIDS_IN_BLOCK = 16,
	AR_ENTRY_BYTES = 4,
	AR_ENTRY_PORT = 1,
	AR_ENTRY_GROUP = 2,
	AR_STATE_SHIFT = 6, /* in the entry's first byte */
	AR_STATE_FREE = 1,
	AR_STATE_STATIC = 2,

	AR_MASKS_IN_BLOCK = 2,
	AR_MASK_BYTES = 32,
};

/* All zero if it is not known. */
struct firmware {
	uint32_t version[3];
	char psid[PSID_BYTES + 1]; /* names the board; any bytes, chosen by the node */
};

struct firmware_text {
	char text[36];
};

/* These two work on GeneralInfo with GENERAL_FIRMWARE. */
struct firmware firmware_read(const uint8_t *data);
void firmware_write(uint8_t *data, const struct firmware *firmware);
/* "28.40.1000", or empty. */
struct firmware_text firmware_version(const struct firmware *firmware);

/* "ConnectX-7", or NULL. */
const char *device_model(uint32_t vendor_id, uint16_t device_id);
/* Whether it may be asked for GeneralInfo. To another vendor, that ID can mean anything. */
bool device_has_general_info(uint32_t vendor_id, uint16_t device_id);

static inline bool firmware_is_known(const struct firmware *firmware)
{
	return firmware->version[0] || firmware->version[1] || firmware->version[2];
}

/* These two work on GeneralInfo with GENERAL_CAPABILITIES. */
static inline bool vendor_can(const uint8_t *data, enum vendor_capability capability)
{
	return get_be32(data + capability / 32 * sizeof(uint32_t)) >> capability % 32 & 1;
}

/* Quantum-2 has only the second bit. */
static inline bool vendor_can_route_adaptively(const uint8_t *data)
{
	return vendor_can(data, VENDOR_CAP_AR) || vendor_can(data, VENDOR_CAP_AR_REVISION_1);
}

/* The byte of a group's mask in which a port has the bit port % 8. */
static inline unsigned ar_mask_byte(unsigned port)
{
	return AR_MASK_BYTES - 1 - port / 8;
}
