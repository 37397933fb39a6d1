/* Small macros that every folder uses. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h> /* MIN, MAX, howmany, roundup */

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

/* In a function that ends with `format, ...`: prints those into an array of char. */
#define FORMAT_ARGUMENTS(array, format)                              \
	do {                                                         \
		va_list arguments_;                                  \
		va_start(arguments_, format);                        \
		vsnprintf(array, sizeof(array), format, arguments_); \
		va_end(arguments_);                                  \
	} while (0)

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The index of nothing. */
#define NO_INDEX UINT32_MAX
