/* Writing texts into a new .tar.gz, which only its owner may read. */
#pragma once

#include "base/error.h"

struct new_archive {
	const char *path;
	int descriptor;
	struct archive *archive;
	bool written; /* all so far */
};

/* Fails if the file exists. */
bool new_archive_open(struct new_archive *out, const char *path, struct error *error);
void new_archive_add(struct new_archive *out, const char *name, const char *text);
/* Either ends it. Unless the first succeeds, no file is left. */
bool new_archive_close(struct new_archive *out, struct error *error);
void new_archive_discard(struct new_archive *out);
