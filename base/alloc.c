#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 4 << 20 };

void *allocated(void *memory)
{
	if (!memory) {
		fputs("fatal: out of memory\n", stderr);
		abort();
	}
	return memory;
}

/* Forwarding tables and port arrays take tens of megabytes and are made anew for each plan.
 * Faulting those in 4 KiB at a time costs more than filling them. */
static void *on_huge_pages(void *memory, size_t size)
{
	size_t offset = (uintptr_t)memory % getpagesize();

	if (size >= LARGE_BYTES)
		madvise((char *)memory - offset, size + offset, MADV_HUGEPAGE);
	return memory;
}

void *xmalloc(size_t size)
{
	return on_huge_pages(allocated(malloc(size ? size : 1)), size);
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return on_huge_pages(allocated(reallocarray(memory, count ? count : 1, size ? size : 1)),
			     count * size);
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return allocated(length < 0 ? NULL : text);
}
