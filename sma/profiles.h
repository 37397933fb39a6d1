/* Real devices, as the abilities that an agent needs to stand in for one. */
#pragma once

#include "sma/sma.h"

struct sma_profile {
	const char *name;
	uint8_t type; /* enum sma_node_type */
	uint32_t vendor_id;
	uint16_t device_id;
	struct sma_abilities abilities;
	struct sma_vendor vendor;
};

/* NULL past the last. */
const struct sma_profile *sma_profile_at(size_t index);
/* The one with a node's type and IDs, and for choice its kind of port 0; or NULL. */
const struct sma_profile *sma_profile_of(const struct sma_node *node);
/* Gives a node of that type the device's IDs and abilities. Restart it afterwards. */
void sma_take_profile(struct sma_node *node, const struct sma_profile *profile);
