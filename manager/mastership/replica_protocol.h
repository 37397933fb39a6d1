/* How a standby copies the master's records, in band.
 *
 * For each standby the master keeps a session: a stream of bytes that starts with all records and
 * goes on with every change. The standby reads it by offset, one MAD at a time, so a lost or
 * repeated MAD does no harm. It applies what it has read only on reaching an end that the stream
 * once had, and so always holds a state that the master really was in.
 *
 * The stream is a series of: '+' section NUL key NUL value NUL, or '-' section NUL key NUL. */
#pragma once

#include "base/vec.h"
#include "store/records.h"

enum {
	REPLICATION_VERSION = 1,   /* the MAD's class version */
	REPLICATION_READ = 0x0010, /* its attribute; the method is Get */

	/* Offsets in a request, which has the SM_Key where an SMP has its M_Key. */
	READ_AT_READER = 32,  /* the standby's port GUID */
	READ_AT_SESSION = 40, /* chosen by the standby; a new one starts a new stream */
	READ_AT_OFFSET = 48,
	READ_AT_APPLIED = 56,
	READ_END = 64,

	/* Offsets in a response. */
	CHUNK_AT_OFFSET = 24,
	CHUNK_AT_STREAM_END = 32,
	CHUNK_AT_CONFIGURATION = 40, /* a digest of the master's, or 0 */
	CHUNK_AT_DATA = 48,
	CHUNK_BYTES = 224 - CHUNK_AT_DATA,

	STREAM_MAX_BYTES = 256 << 20, /* that are unapplied */
};

typedef VEC(uint8_t) byte_vec;

void stream_append(byte_vec *stream, const char *section, const char *key, const char *value);
/* Makes the stream's changes. Returns false, having made none, if it is malformed. */
bool stream_apply(const uint8_t *stream, size_t length, struct records *records);

/* Makes a section of `records` equal to that of `source`; given NULL, all but the local ones. */
void records_mirror(struct records *records, struct records *source, const char *section);
