/* Memory that is freed all at once, with the configuration, plan or request that owns it. */
#pragma once

#include "base/alloc.h"

#include <stdarg.h>

/* A zeroed arena is empty and ready. */
struct arena {
	struct arena_chunk *chunks;
};

/* Returns zeroed memory, aligned for any type. */
ALLOCATES void *arena_alloc(struct arena *arena, size_t count, size_t size);
ALLOCATES void *arena_memdup(struct arena *arena, const void *memory, size_t size);
ALLOCATES char *arena_strdup(struct arena *arena, const char *text);
ALLOCATES char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
ALLOCATES char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
	PRINTF_LIKE(2, 0);
/* Returns the array, moved if need be so that it has room for one more item than `count`. */
ALLOCATES void *arena_grown(struct arena *arena, void *items, size_t count, size_t *room,
			    size_t size);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Declares an arena for working memory, which is freed however its block is left. */
#define SCRATCH_ARENA(name) __attribute__((cleanup(arena_free))) struct arena name = { 0 }
