/* Hosts as a scheduler knows them: by a plain name, and each at one switch. */
#pragma once

#include "base/intern.h"
#include "fabric/names.h"
#include "policy/list.h"

struct host_places {
	text_list *names;  /* by switch index */
	unsigned left_out; /* adapters whose descriptions start with no host name */
};

/* A rail is what adapters have after their hosts' names, such as mlx5_1. This is the one that is
 * `wanted` or, if that is empty, the one that jobs seem to use. Empty if adapters have no such. */
bool host_rail_choose(const struct fabric *fabric, const char *wanted, struct name *rail,
		      struct error *error);
/* A host is at the switch of its adapter on that rail, or else of its first. */
struct host_places host_places_find(const struct fabric *fabric, const char *rail,
				    struct arena *arena);

/* Whether the name is new to the pool, which then has it. */
bool claim_name(struct intern_pool *pool, const char *name);
