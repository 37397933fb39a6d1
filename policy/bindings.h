/* Which names can be believed. A host writes its own description, so a name that grants membership
 * is bound to the ports that bear it when a rule first picks it, and from then on it is theirs,
 * whatever they call themselves. Any other port that claims it waits for the operator. So does a
 * port that was known under one name and takes another that a rule picks, though nobody has it. */
#pragma once

#include "policy/hosts.h"

struct mapped_name {
	uint64_t guid; /* of a node, or of one of its ports */
	const char *name;
};

struct name_map {
	const char *path; /* NULL if there is none */
	POLICY_LIST(struct mapped_name) names;
};

struct name_binding {
	uint64_t guid; /* of an end port */
	const char *description;
	bool bound; /* else the port was only seen with it, and no rule picked it */
};

typedef POLICY_LIST(struct name_binding) binding_list;

struct name_verdict {
	const char **trusted; /* by port index: the description that rules go by, or NULL */
	binding_list changes; /* to be remembered */
	POLICY_LIST(uint32_t) waiting; /* ports whose claim is not believed */
};

/* Sets the mapped_name of the nodes that it lists. */
void name_map_apply(const struct name_map *map, struct fabric *fabric);

/* False for what adapters call themselves before their host has a name. */
bool description_names_a_host(const struct node *node, const char *description);

/* `rules` are the patterns that grant membership, and `map` has been applied. The verdict lives in
 * `arena`. */
struct name_verdict judge_names(const struct fabric *fabric, const struct host_set *rules,
				const binding_list *known, const struct name_map *map,
				struct arena *arena);
