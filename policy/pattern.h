/* Name patterns: `*` for any text, `?` for one character, and Slurm's numeric ranges, as in
 * gpu[001-128,200]. A range that is written with leading zeros matches only numbers of that width.
 * Letter case is ignored. */
#pragma once

#include "base/error.h"

enum { PATTERN_MAX_BYTES = 4096, PATTERN_MAX_TEXT = 127 };

/* The other functions take only patterns that pass this. */
bool pattern_check(const char *pattern, struct error *error);
bool pattern_matches(const char *pattern, const char *text);
/* How many characters at its start stand for themselves. */
size_t pattern_literal_length(const char *pattern);

struct number_range {
	uint64_t low, high;
	int width; /* the least number of digits */
};

/* Reads the range after the '[' or ',' at *cursor, and moves on. False at the closing bracket. */
bool pattern_next_range(const char **cursor, struct number_range *range);
