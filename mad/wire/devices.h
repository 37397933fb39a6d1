/* The IDs in NodeInfo of devices that need to be told apart. */
#pragma once

enum { VENDOR_MELLANOX = 0x0002c9 };

enum {
	DEVICE_CONNECTX_3 = 0x1003,
	DEVICE_CONNECTX_6 = 0x101b,
	DEVICE_CONNECTX_7 = 0x1021,
	DEVICE_SWITCHX = 0xc738,
	DEVICE_SWITCH_IB = 0xcb20,
	DEVICE_SWITCH_IB_2 = 0xcf08,
	DEVICE_AGGREGATION_NODE = 0xcf09,
	DEVICE_QUANTUM = 0xd2f0,
	DEVICE_QUANTUM_2 = 0xd2f2,
};
