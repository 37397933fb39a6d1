/* The masks, sizes, firmware and response times of Quantum-2, its aggregation node and ConnectX-7
 * were read from a running NDR fabric, and ConnectX-3's mask and GUIDs from users' reports.
 * Switch-IB 2's numbers are assumed, and so is the time that a switch takes to write its SL to VL
 * maps. */
#include "sma/profiles.h"

#define REAL_DEVICE                                                                    \
	.mtu_cap = MTU_4096, .extended_counters = true, .hides_extended_speeds = true, \
	.repeats_traps = true, .strict_links = true

#define REAL_SWITCH                                                                             \
	REAL_DEVICE, .partition_cap = 8, .lft_cap = LID_UNICAST_MAX + 1, .enforcement_cap = 32, \
		     .optimized_sl_to_vl = true, .bare_port0 = true, .vl_cap = VLS_8,           \
		     .vlarb_high_cap = 8, .vlarb_low_cap = 8, .guid_cap = 1, .map_time = 100

static const struct sma_profile profiles[] = {
	{ "quantum-2",
	  SMA_SWITCH,
	  VENDOR_MELLANOX,
	  DEVICE_QUANTUM_2,
	  { 0xe550e848, 0x043b, REAL_SWITCH, .mft_cap = 8192, .response_time = 19 },
	  { { { 31, 2012, 1024 }, "MT_0000000579" }, { 0xa02d3775, 0x20305000 } } },
	{ "quantum-2-managed",
	  SMA_SWITCH,
	  VENDOR_MELLANOX,
	  DEVICE_QUANTUM_2,
	  { 0xe750e848, 0x043a, REAL_SWITCH, .mft_cap = 10240, .response_time = 19,
	    .enhanced_port0 = true, .congestion_blocks = 2 },
	  { { { 31, 2012, 1024 }, "MT_0000000577" }, { 0xa02d3775, 0x20305000 } } },
	{ "switch-ib-2",
	  SMA_SWITCH,
	  VENDOR_MELLANOX,
	  DEVICE_SWITCH_IB_2,
	  { 0x6050c848, 0, REAL_SWITCH, .mft_cap = 15872, .response_time = 19,
	    .congestion = SMA_CC_LOG_ONLY },
	  { { { 15, 2008, 3328 }, "MT_2630110032" }, { 1 << VENDOR_CAP_AR_REVISION_1 } } },
	{ "connectx-7",
	  SMA_CA,
	  VENDOR_MELLANOX,
	  DEVICE_CONNECTX_7,
	  { 0xa751e848, 0x0432, REAL_DEVICE, .partition_cap = 128, .vl_cap = VLS_4,
	    .vlarb_high_cap = 8, .vlarb_low_cap = 8, .guid_cap = 8, .response_time = 16,
	    .congestion_blocks = 2 },
	  { { { 28, 40, 1000 }, "MT_0000001120" }, { 0x434b8770, 0x00017000, 0x4 } } },
	{ "connectx-3",
	  SMA_CA,
	  VENDOR_MELLANOX,
	  DEVICE_CONNECTX_3,
	  { 0x02514868, 0, REAL_DEVICE, .partition_cap = 128, .vl_cap = VLS_8, .vlarb_high_cap = 8,
	    .vlarb_low_cap = 8, .guid_cap = 128, .response_time = 16, .congestion_blocks = 2 } },
	{ "aggregation-node",
	  SMA_CA,
	  VENDOR_MELLANOX,
	  DEVICE_AGGREGATION_NODE,
	  { 0x8440c848, 0x0421, REAL_DEVICE, .partition_cap = 256, .vl_cap = VLS_2,
	    .vlarb_high_cap = 2, .vlarb_low_cap = 2, .guid_cap = 1, .response_time = 19,
	    .congestion = SMA_CC_REFUSED } },
};

const struct sma_profile *sma_profile_at(size_t index)
{
	return index < ARRAY_LENGTH(profiles) ? &profiles[index] : NULL;
}

const struct sma_profile *sma_profile_of(const struct sma_node *node)
{
	const struct sma_profile *found = NULL, *each;

	for (size_t i = 0; (each = sma_profile_at(i)); i++)
		if (each->type == node->type && each->vendor_id == node->vendor_id &&
		    each->device_id == node->device_id &&
		    (!found || each->abilities.enhanced_port0 == node->abilities.enhanced_port0))
			found = each;
	return found;
}

void sma_take_profile(struct sma_node *node, const struct sma_profile *profile)
{
	node->vendor_id = profile->vendor_id;
	node->device_id = profile->device_id;
	node->abilities = profile->abilities;
	node->vendor = profile->vendor;
}
