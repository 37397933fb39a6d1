/* What reports say of models, firmware and adaptive routing. Any thread. */
#pragma once

#include "base/json.h"
#include "fabric/hardware.h"

/* {"model", "firmware", "psid", "adaptive_routing"}, each null where it is not known. */
json_t *hardware_json(const struct node *node, const struct hardware *hardware);

/* These take the hardware by node. */

/* For each model and PSID that runs several versions: {"model", "psid", "versions", "text"}. A
 * version has "firmware", "count" and the first "nodes"; the most common comes first. */
json_t *mixed_firmware_json(const struct fabric *fabric, const struct hardware *hardware);
/* {"on", "off", "unknown"}: the switches that have it on, and the numbers of those that have it off
 * and of those whose chip can but that did not tell. With any on, also a "text". */
json_t *adaptive_routing_json(const struct fabric *fabric, const struct hardware *hardware);
