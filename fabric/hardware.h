/* What a node tells of itself beyond the standard attributes. No plan depends on it, so it is kept
 * beside the fabric, in an array by node. Zero means that nothing is known. */
#pragma once

#include "fabric/fabric.h"
#include "mad/wire/vendor.h"

enum adaptive_routing { ADAPTIVE_UNKNOWN, ADAPTIVE_ABSENT, ADAPTIVE_OFF, ADAPTIVE_ON };

struct hardware {
	struct firmware firmware;
	uint8_t adaptive; /* enum adaptive_routing */
};

/* For a switch that does not tell: whether its chip is of a kind that can. */
static inline bool chip_may_route_adaptively(const struct node *node)
{
	enum {
		VENDOR_QLOGIC = 0x00066a,
		FIRST_OF_MELLANOX = 0xbd34, /* InfiniScale IV; later chips have higher numbers */
	};

	return node->type == NODE_SWITCH &&
	       (node->vendor_id == VENDOR_QLOGIC ||
		(node->vendor_id == VENDOR_MELLANOX && node->device_id >= FIRST_OF_MELLANOX));
}
