#include "mad/wire/vendor.h"

enum { FIRMWARE_OLD_VERSION = 1, FIRMWARE_PSID = 16, FIRMWARE_VERSION = 36 };

/* Chips before Connect-IB and Switch-IB are not known to answer GeneralInfo as an SMP, and an
 * aggregation node runs its switch's firmware. */
static const struct device {
	const char *model;
	uint16_t id;
	bool has_general_info;
} devices[] = {
	{ "ConnectX-2", 0x673c },
	{ "ConnectX-3", DEVICE_CONNECTX_3 },
	{ "ConnectX-3 Pro", 0x1007 },
	{ "Connect-IB", 0x1011, true },
	{ "ConnectX-4", 0x1013, true },
	{ "ConnectX-5", 0x1017, true },
	{ "ConnectX-5 Ex", 0x1019, true },
	{ "ConnectX-6", DEVICE_CONNECTX_6, true },
	{ "ConnectX-7", DEVICE_CONNECTX_7, true },
	{ "ConnectX-8", 0x1023, true },
	{ "BlueField", 0xa2d2, true },
	{ "BlueField-2", 0xa2d6, true },
	{ "BlueField-3", 0xa2dc, true },
	{ "InfiniScale IV", 0xbd36 },
	{ "SwitchX", DEVICE_SWITCHX },
	{ "Switch-IB", DEVICE_SWITCH_IB, true },
	{ "Switch-IB 2", DEVICE_SWITCH_IB_2, true },
	{ "aggregation node", DEVICE_AGGREGATION_NODE },
	{ "Quantum", DEVICE_QUANTUM, true },
	{ "Quantum-2", DEVICE_QUANTUM_2, true },
	{ "Quantum-3", 0xd2f4, true },
};

static const struct device *find_device(uint32_t vendor_id, uint16_t device_id)
{
	static const struct device unknown;

	for (size_t i = 0; vendor_id == VENDOR_MELLANOX && i < ARRAY_LENGTH(devices); i++)
		if (devices[i].id == device_id)
			return &devices[i];
	return &unknown;
}

const char *device_model(uint32_t vendor_id, uint16_t device_id)
{
	return find_device(vendor_id, device_id)->model;
}

bool device_has_general_info(uint32_t vendor_id, uint16_t device_id)
{
	return find_device(vendor_id, device_id)->has_general_info;
}

struct firmware firmware_read(const uint8_t *data)
{
	struct firmware firmware = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(firmware.version); i++)
		firmware.version[i] = get_be32(data + FIRMWARE_VERSION + i * sizeof(uint32_t));
	if (!firmware_is_known(&firmware))
		for (size_t i = 0; i < ARRAY_LENGTH(firmware.version); i++)
			firmware.version[i] = data[FIRMWARE_OLD_VERSION + i];
	memcpy(firmware.psid, data + FIRMWARE_PSID,
	       strnlen((const char *)data + FIRMWARE_PSID, PSID_BYTES));
	return firmware;
}

void firmware_write(uint8_t *data, const struct firmware *firmware)
{
	for (size_t i = 0; i < ARRAY_LENGTH(firmware->version); i++)
		put_be32(data + FIRMWARE_VERSION + i * sizeof(uint32_t), firmware->version[i]);
	memcpy(data + FIRMWARE_PSID, firmware->psid, PSID_BYTES);
}

/* The vendor writes the last part with four digits. */
struct firmware_text firmware_version(const struct firmware *firmware)
{
	struct firmware_text version = { "" };

	if (firmware_is_known(firmware))
		snprintf(version.text, sizeof(version.text), "%u.%u.%04u", firmware->version[0],
			 firmware->version[1], firmware->version[2]);
	return version;
}
