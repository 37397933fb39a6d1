/* Directories that a program makes for itself, and files that appear in them whole. */
#pragma once

#include "base/arena.h"

/* Like mkdir -p, with `mode` for the last component. True if this user can then write there. */
bool make_directories(const char *path, unsigned mode);

const char *folder_of(const char *path, struct arena *arena);
/* Writes a private file beside `path`, and returns its name, or NULL with errno set. */
char *write_beside(const char *path, const char *text, struct arena *arena);
bool sync_folder_of(const char *path);
