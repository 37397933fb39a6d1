/* A fabric in the formats of `ibfm topology`. Any thread. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "fabric/fabric.h"

/* "" is the default, ibnetdiscover's. NULL if there is no such format. */
const struct topology_format *topology_format_find(const char *name, struct error *error);
/* The JSON format itself, or for any other {"text": ...}. */
json_t *topology_report(const struct fabric *fabric, const struct topology_format *format,
			const char *wanted_rail, struct error *error);
