/* Writing texts into a new .tar.gz, which only its owner may read. It is put together in memory,
 * so that a command which is interrupted leaves no file in the way of the next try. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct new_archive {
	const char *path;
	struct archive *archive;
	FILE *stream; /* into `bytes` */
	char *bytes;
	size_t length;
	bool written; /* all so far */
};

/* Fails if the file exists, or could not be created. */
bool new_archive_open(struct new_archive *out, const char *path, struct error *error);
void new_archive_add(struct new_archive *out, const char *name, const char *text);
/* Either ends it. Unless the first succeeds, no file is left. */
bool new_archive_close(struct new_archive *out, struct error *error);
void new_archive_discard(struct new_archive *out);
