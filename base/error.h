/* Why something failed, in a sentence for the operator that names cause and place. */
#pragma once

#include "base/util.h"

struct error {
	char text[2048];
};

/* The arguments may include error->text, to put context around an earlier message. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return FAIL(error, "...", ...);` in functions that return success. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
