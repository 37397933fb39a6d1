/* How a standby copies the master's records, in band.
 *
 * For each standby the master keeps a session: a stream (store/stream.h) that starts with all
 * records and goes on with every change. The standby reads it by offset, one MAD at a time, so a
 * lost or repeated MAD does no harm. It applies what it has read only on reaching an end that the
 * stream once had, and so always holds a state that the master really was in. Each request says
 * how much it has applied, and how much of that is on its disk. */
#pragma once

#include "store/stream.h"

enum {
	REPLICATION_VERSION = 1,   /* the MAD's class version */
	REPLICATION_READ = 0x0010, /* its attribute; the method is Get */
	REPLICATION_WAKE = 0x0011, /* from the master, and not answered: a change waits for you */

	/* Offsets in a request, which has the SM_Key where an SMP has its M_Key. */
	READ_AT_READER = 32,  /* the standby's port GUID */
	READ_AT_SESSION = 40, /* chosen by the standby; a new one starts a new stream */
	READ_AT_OFFSET = 48,
	READ_AT_APPLIED = 56,
	READ_AT_STORED = 64,
	READ_END = 72,

	/* Bits in the modifier of a response. */
	CHUNK_HAS_VERSIONS = 1, /* release 0.1.0 keeps none */
	CHUNK_IS_AWAITED = 2,	/* on the standby's disk */

	/* Offsets in a response. */
	CHUNK_AT_OFFSET = 24,
	CHUNK_AT_STREAM_END = 32,
	CHUNK_AT_CONFIGURATION = 40, /* a digest of the master's, or 0 */
	CHUNK_AT_DATA = 48,
	CHUNK_BYTES = 224 - CHUNK_AT_DATA,

	STREAM_MAX_BYTES = 256 << 20, /* that are unapplied */
};
