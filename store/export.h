/* Records as one JSON document:
 *
 *	{"format": "ibfm-state", "version": 1, "sections": {SECTION: {KEY: VALUE, ...}, ...}}
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "store/records.h"

json_t *records_export(struct records *records);
/* Whether a document is a whole export that this release understands. */
bool export_check(const json_t *document, struct error *error);
/* Makes the records those of a checked document. Returns their number. */
size_t records_import(struct records *records, const json_t *document);
