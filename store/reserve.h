/* Space that is set aside, so that a revocation can be stored on a full disk.
 *
 * It is a file whose blocks are allocated beforehand, and which is only ever overwritten. While the
 * database cannot be written, changes are appended to it, each as a length, a hash and a stream
 * (store/stream.h). They count as part of the state until the database has been written whole. A
 * hash also covers the one before it, so what is left of earlier uses is never taken up. */
#pragma once

#include "store/stream.h"

#include <sys/types.h>

struct reserve {
	int fd;
	off_t end;     /* of the changes that it holds */
	uint64_t hash; /* of the last */
};

/* Makes its changes in `records`. Unless `to_read`, a missing one is made. */
void reserve_open(struct reserve *reserve, const char *directory, struct records *records,
		  bool to_read);
void reserve_close(struct reserve *reserve);

/* These block. The first returns whether the change is on disk. */
bool reserve_append(struct reserve *reserve, const byte_vec *stream);
/* For when the database has all of its changes. Also takes more space, if it lacks some. */
bool reserve_empty(struct reserve *reserve);
