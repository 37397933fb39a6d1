/* Keeps the inventory of firmware and adaptive routing, while the manager has nothing else to do.
 */
#pragma once

#include "fabric/hardware.h"
#include "manager/core/feature.h"

extern const struct feature hardware_feature;

/* By node of the published fabric, for the caller to free. */
struct hardware *manager_hardware(struct manager *manager);
