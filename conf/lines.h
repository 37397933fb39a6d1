/* Walks a text file that is not YAML, whatever its line ends, with or without byte order mark. */
#pragma once

#include "policy/policy.h"

struct line {
	char *text; /* trimmed; the caller may change it */
	struct place place;
	const char *rest;
};

struct line line_before_first(const struct policy_source *source);
bool line_next(struct line *line);
void line_free(struct line *line);

/* `each` is every line that is neither blank nor a # comment. */
#define FOR_EACH_LINE(each, source)                                                            \
	for (__attribute__((cleanup(line_free))) struct line each = line_before_first(source); \
	     line_next(&(each));)

/* Whether it has nothing but blank lines and comments. */
bool source_is_blank(const struct policy_source *source);
