/* Directories that a program makes for itself. */
#pragma once

#include "base/util.h"

/* Like mkdir -p, with `mode` for the last component. True if this user can then write there. */
bool make_directories(const char *path, unsigned mode);
