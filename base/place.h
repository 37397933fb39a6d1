/* Where in a file something was written, so that a message can point there. */
#pragma once

#include "base/error.h"

/* `file` is NULL if nobody wrote it, and the column 0 where only lines are counted. */
struct place {
	const char *file;
	unsigned line, column;
};

struct place_text {
	char text[512];
};

/* "FILE:LINE:COLUMN: " to put before a message, or "". */
struct place_text place_prefix(struct place place);

/* As error_set and FAIL, with the place in front. */
void error_set_at(struct error *error, struct place place, const char *format, ...)
	PRINTF_LIKE(3, 4);
#define FAIL_AT(error, place, ...) (error_set_at(error, place, __VA_ARGS__), false)
