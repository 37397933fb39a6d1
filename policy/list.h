/* What the parts of a policy are built from. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "base/place.h"

/* An array in the policy's arena. VEC_FOREACH walks it. */
#define POLICY_LIST(type)                                                    \
	struct {                                                             \
		typeof(type) *items;                                         \
		size_t count;                                                \
		size_t room; /* 0 unless it has grown by POLICY_LIST_PUSH */ \
	}

/* Copies a VEC into a POLICY_LIST. */
#define POLICY_LIST_SET(list, arena, vec)                                                          \
	((list)->items = arena_memdup(arena, (vec)->items, (vec)->count * sizeof(*(list)->items)), \
	 (list)->room = 0, (list)->count = (vec)->count)

/* As VEC_PUSH. What the list outgrows stays in the arena, and is less than twice what it holds. */
#define POLICY_LIST_PUSH(list, arena, ...)                                               \
	((list)->items = arena_grown(arena, (list)->items, (list)->count, &(list)->room, \
				     sizeof(*(list)->items)),                            \
	 (list)->items[(list)->count++] = (__VA_ARGS__))

typedef POLICY_LIST(const char *) text_list;

/* A small number that the operator may leave out. A zeroed one is not given. */
struct optional {
	bool given;
	uint16_t value;
};
