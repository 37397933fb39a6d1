/* Which names can be believed. A host writes its own description, so a name belongs to the ports
 * that are first seen with it, all at once. It is bound to them when it first grants membership,
 * and from then on it is theirs, whatever they call themselves. Any other port that claims it waits
 * for the operator. So does a port that was known under one name and takes another, unless the port
 * is no tenant's and the name is nobody's and grants nothing. */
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

enum name_standing {
	NAME_OWNED,
	NAME_MAPPED,  /* to an absent node or port */
	NAME_PENDING, /* only claimed, by a port that has no other: it may be one more adapter */
	NAME_DOUBTED, /* the same, by a port that is absent or a tenant's already */
	NAME_CLAIMED, /* by a port that is known under another */
};

struct known_name {
	uint64_t guid, hash; /* see hash_of_name */
	const char *name, *description;
	enum name_standing standing;
};

typedef POLICY_LIST(uint32_t) port_index_list;

struct name_verdict {
	const char **trusted; /* by port index: the description that rules go by, or NULL */
	binding_list changes; /* to be remembered */
	/* Ports whose claim is not believed: those that would gain by it or have taken another's
	 * name, and the rest. */
	port_index_list waiting, unheeded;
	POLICY_LIST(struct known_name) directory; /* every name of every port, present or not */
	bool judged;				  /* else names are not in use */
};

struct name_evidence {
	const struct fabric *fabric;
	const struct host_set *rules; /* the patterns that grant membership */
	const binding_list *known;
	/* Of absent ports, while nothing is known yet. They count as seen with all the others. */
	const binding_list *departed;
	const struct name_map *map; /* it has been applied */
	const bool *is_tenant;	    /* by port index: it has a key besides the default one */
};

/* Sets the mapped_name of the nodes that it lists. */
void name_map_apply(const struct name_map *map, struct fabric *fabric);

/* False for what adapters call themselves before their host has a name. */
bool description_names_a_host(const struct node *node, const char *description);

/* The same for any letter case. */
uint64_t hash_of_name(const char *name);

/* The verdict lives in `arena`. */
struct name_verdict judge_names(const struct name_evidence *evidence, struct arena *arena);
