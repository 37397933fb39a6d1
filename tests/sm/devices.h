/* Fabrics of real devices. */
#pragma once

#include "tests/support/rig.h"

/* Cold, with these profiles. Its manager is added, and does not run yet. `yaml` may be NULL. */
struct rig *rig_of_devices(const char *topology, const char *switches, const char *hosts,
			   const char *yaml);
/* `fattree2 8` of Quantum-2 and ConnectX-7, at SUBNET UP. */
struct rig *rig_of_ndr(const char *yaml);
bool status_has(struct rig *rig, const char *part);
