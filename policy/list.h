/* What the parts of a policy are built from. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"

/* An array in the policy's arena. VEC_FOREACH walks it. */
#define POLICY_LIST(type)            \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
	}

/* Copies a VEC into a POLICY_LIST. */
#define POLICY_LIST_SET(list, arena, vec)                                                          \
	((list)->items = arena_memdup(arena, (vec)->items, (vec)->count * sizeof(*(list)->items)), \
	 (list)->count = (vec)->count)

typedef POLICY_LIST(const char *) text_list;

/* Where the operator wrote something, for messages. `file` is NULL if nobody did. */
struct place {
	const char *file;
	unsigned line, column;
};

struct place_text {
	char text[512];
};

/* "FILE:LINE:COLUMN: " to put before a message, or "". */
struct place_text place_prefix(struct place place);
