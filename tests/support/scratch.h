/* Files for tests. Each test's process has a directory of its own. */
#pragma once

#include <stddef.h>

/* For main: makes and removes the directory that holds all the others. */
void scratch_begin(void);
void scratch_end(void);

/* A path in the test's directory. Valid until the test ends. */
const char *test_path(const char *name);
/* These write a file there and return its path. */
const char *test_file(const char *name, const char *contents);
const char *test_binary_file(const char *name, const void *contents, size_t length);
