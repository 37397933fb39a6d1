/* Hosts as a scheduler knows them: by a plain name, and each at one switch. */
#pragma once

#include "base/intern.h"
#include "fabric/fabric.h"
#include "policy/list.h"

struct host_places {
	text_list *names;  /* by switch index; a host with several adapters is at its first's */
	unsigned left_out; /* adapters whose descriptions start with no host name */
};

struct host_places host_places_find(const struct fabric *fabric, struct arena *arena);

/* Whether the name is new to the pool, which then has it. */
bool claim_name(struct intern_pool *pool, const char *name);
