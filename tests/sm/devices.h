/* Fabrics of real devices. */
#pragma once

#include "tests/support/rig.h"

/* SL 3 travels on VL 1. */
#define TWO_CLASSES "qos: {classes: [{name: a, share: 70%, sl: 3}]}\n"

/* Cold, with these profiles. Its manager is added, and does not run yet. `yaml` may be NULL. */
struct rig *rig_of_devices(const char *topology, const char *switches, const char *hosts,
			   const char *yaml);
/* `fattree2 8` of Quantum-2 and ConnectX-7, at SUBNET UP. */
struct rig *rig_of_ndr(const char *yaml);
uint8_t port_state(struct rig *rig, const char *place);
/* One block, as a host reads it. */
void read_block(struct rig *rig, const char *node, uint16_t attribute, uint32_t modifier,
		uint8_t data[SMP_DATA_BYTES]);
bool status_has(struct rig *rig, const char *part);
