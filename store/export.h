/* Records as one JSON document:
 *
 *	{"format": "ibfm-state", "version": 1, "sections": {SECTION: {KEY: VALUE, ...}, ...}}
 */
#pragma once

#include "store/section.h"

json_t *records_export(struct records *records);
/* Adds a document's records to empty ones, in which the sections have been declared. Fails at the
 * first that its section's codec does not take. */
bool records_import(struct records *records, const json_t *document, struct error *error);
