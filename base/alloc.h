/* Allocation that cannot fail: out of memory ends the program, so no caller checks. */
#pragma once

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *memory, size_t count, size_t size);
ALLOCATES void *xmemdup(const void *memory, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Passes on what a library allocated, or ends the program if that is NULL. */
ALLOCATES void *allocated(void *memory);

/* Zeroed objects. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)xcalloc(count, sizeof(type)))

static inline void free_scratch(void *variable)
{
	void *memory;

	memcpy(&memory, variable, sizeof(memory));
	free(memory);
}

/* Before a declaration of pointers or VECs, and of nothing else: their memory is freed however the
 * block is left. */
#define SCRATCH __attribute__((cleanup(free_scratch)))
