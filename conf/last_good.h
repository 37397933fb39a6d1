/* The last good configuration: one file in the state directory that holds every file that went into
 * it, so that it is replaced all at once. It holds the keys too, and only its owner can read it.
 * After a first line with the format, each file is a line "LENGTH PATH", its bytes and
 * a newline. */
#pragma once

#include "conf/files.h"

/* Appends at least the main file. */
bool last_good_read(const char *state_dir, struct arena *arena, source_list *sources,
		    struct error *error);
