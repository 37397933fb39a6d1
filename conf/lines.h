/* Walks a text file that is not YAML, whatever its line ends, with or without byte order mark. */
#pragma once

#include "policy/policy.h"

struct line_reader {
	const char *rest;
	struct place place; /* of the line last returned */
	char *line;
};

struct line_reader line_reader_start(const struct policy_source *source);
/* The next line that is neither blank nor a # comment, trimmed, or NULL. The caller may change it;
 * it is valid until the next call. */
char *line_reader_next(struct line_reader *lines);
void line_reader_free(struct line_reader *lines);
/* Whether it has nothing but blank lines and comments. */
bool source_is_blank(const struct policy_source *source);
