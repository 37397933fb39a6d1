#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum {
	FIRST_CHUNK_BYTES = 1,
	CHUNK_BYTES = 1
}; /* a chunk for each allocation, so that overruns are caught */
#else
/* Most arenas live for one record or one line, and zeroing a whole chunk would cost more than that.
 */
enum { FIRST_CHUNK_BYTES = 512, CHUNK_BYTES = 16 * 1024 };
#endif

struct arena_chunk {
	struct arena_chunk *next;
	size_t used, size;
	alignas(max_align_t) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_chunk *chunk = arena->chunks;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		return allocated(NULL);
	if (bytes < CHUNK_BYTES)
		bytes = roundup(bytes, alignof(max_align_t));
	if (!chunk || chunk->size - chunk->used < bytes) {
		size_t room = MAX(bytes, (size_t)(chunk ? CHUNK_BYTES : FIRST_CHUNK_BYTES));

		chunk = xcalloc(1, sizeof(*chunk) + room);
		chunk->size = room;
		chunk->next = arena->chunks;
		arena->chunks = chunk;
	}
	chunk->used += bytes;
	return chunk->bytes + chunk->used - bytes;
}

void *arena_memdup(struct arena *arena, const void *memory, size_t size)
{
	void *copy = arena_alloc(arena, 1, size);

	return size ? memcpy(copy, memory, size) : copy;
}

void *arena_grown(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
{
	if (count < *room)
		return items;

	void *larger = arena_alloc(arena, *room = 2 * count + 1, size);
	return count ? memcpy(larger, items, count * size) : larger;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_memdup(arena, text, strlen(text) + 1);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	va_list again;

	va_copy(again, arguments);
	size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
	va_end(again);

	char *text = arena_alloc(arena, 1, size);
	vsnprintf(text, size, format, arguments);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
}
