/* From OpenSM's files to a configuration of ibfm's. */
#pragma once

#include "conf/import.h"

/* Returns {"yaml": TEXT, "notes": [{"severity": "important" | "warning" | "note", "text"}]}, the
 * weightiest notes first. The YAML has been read back, and has the notes as comments. Returns NULL
 * if a file that the request names cannot be read or makes no sense. */
json_t *import_from_opensm(const struct import_request *request, struct error *error);
