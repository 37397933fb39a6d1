/* Changes to records as bytes, for another manager or for the reserve. A stream is a series of:
 *
 *	'+' section NUL key NUL value NUL	or	'-' section NUL key NUL */
#pragma once

#include "base/vec.h"
#include "store/records.h"

typedef VEC(uint8_t) byte_vec;

record_fn stream_append; /* to a byte_vec */
/* Makes the stream's changes. Returns false, having made none, if it is malformed or, unless it is
 * this manager's `own`, touches a local record. */
bool stream_apply(const uint8_t *stream, size_t length, struct records *records, bool own);

/* Makes a section of `records` equal to that of `source`; given NULL, all but the local ones. */
void records_mirror(struct records *records, struct records *source, const char *section);
