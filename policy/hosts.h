/* Choosing end ports by name, pattern, GUID or group.
 *
 * A pattern is held against a node's name (fabric/names.h), and one with a space or semicolon in it
 * against its whole description, so "gpu* mlx5_0" picks one adapter of each host. A port GUID picks
 * that port, and a node GUID every port of the node. A virtual port is picked by its own GUID,
 * by `all` and `all-hosts`, and by a name only if the operator has given it one. */
#pragma once

#include "fabric/names.h"
#include "policy/list.h"

enum selector_kind {
	SELECT_PATTERN,
	SELECT_GUID,
	SELECT_GUID_RANGE, /* of port GUIDs: 0x10-0x1f */
	SELECT_GROUP,
	SELECT_ALL,	 /* all: every end port, those of switches too */
	SELECT_HOSTS,	 /* all-hosts */
	SELECT_SWITCHES, /* all-switches */
	SELECT_ROUTERS,	 /* all-routers */
	SELECT_SELF,	 /* self: the manager's own port */
};

struct host_selector {
	enum selector_kind kind;
	const char *text;    /* as written */
	const char *pattern; /* without the port */
	uint8_t port;	     /* after a pattern, as in "oss1:2"; 0 for every port */
	bool index0;	     /* a command has asked for the key at index 0 of this member */
	uint64_t guid, last_guid;
	const struct host_group *group;
	struct place place;
};

struct host_set {
	struct host_selector *items;
	size_t count, room; /* as in a POLICY_LIST */
};

enum { MAX_HOST_GROUPS = 4096, MAX_GROUP_DEPTH = 16 };

struct host_group {
	const char *name;
	struct host_set hosts; /* may name other groups, but never in a circle */
	size_t size;	       /* in selectors, with those expanded */
};

/* Reads anything but a group's name. Keeps `text`. */
bool host_selector_parse(struct arena *arena, const char *text, struct host_selector *selector,
			 struct error *error);
struct host_selector host_selector_of_guid(struct arena *arena, uint64_t guid);
/* Reads 0x0002c90300a1b2c3, and the forms that other tools print: 0002c90300a1b2c3,
 * 0002:c903:00a1:b2c3 and decimal. */
bool guid_parse(const char *text, uint64_t *guid);

/* What is left of a set, and of each group that the walk is within. */
struct selector_walk {
	unsigned depth;
	struct host_set rest[MAX_GROUP_DEPTH + 2];
};

const struct host_selector *selector_walk_next(struct selector_walk *walk);

/* `each` points at the set's selectors in order, with those of a group in its place. */
#define FOR_EACH_SELECTOR(each, set)                                                       \
	for (struct selector_walk walk_ = { 1, { *(set) } }; walk_.depth; walk_.depth = 0) \
		for (const struct host_selector *(each); ((each) = selector_walk_next(&walk_));)

bool selector_picks(const struct host_selector *selector, const struct fabric *fabric,
		    const struct port *port);
/* For a host's port that is not in the fabric, and not for a group. `description` may be NULL. */
bool selector_picks_absent(const struct host_selector *selector, uint64_t guid,
			   const char *description);
/* For one end port. Takes time in proportion to the set: for many ports, use an index. */
/* Only a pattern such as "*" picks this. */
#define ANY_NAME "~"
bool selector_picks_every_host(const struct host_selector *selector);
bool host_set_contains(const struct host_set *set, const struct fabric *fabric,
		       const struct port *port);

/* The end ports of one fabric, sorted by name. Building one for 40,000 hosts takes tens of
 * milliseconds, so do it on a worker; a lookup then costs about what it finds. */
struct host_index *host_index_create(const struct fabric *fabric);
/* The same, with a description for each port index in place of the node's. No pattern finds a port
 * whose description is NULL. The texts must outlive the index. */
struct host_index *host_index_create_described(const struct fabric *fabric,
					       const char *const *descriptions);
void host_index_destroy(struct host_index *index);

/* Appends the end ports that a selector other than a group picks, in no particular order. */
void host_index_select(const struct host_index *index, const struct host_selector *selector,
		       index_vec *ports);
/* The same for a GUID, which needs no index. */
void host_select_guid(const struct fabric *fabric, const struct host_selector *selector,
		      index_vec *ports);
/* Appends the set's end ports, each once: in the order of its selectors, and within one selector
 * in the natural order of descriptions. */
void host_set_resolve(const struct host_set *set, const struct host_index *index, index_vec *ports);
/* For each port index, whether the set has it. The caller frees the array. */
bool *host_set_mask(const struct host_set *set, const struct host_index *index);

/* What node_name would give if the node had this description. */
struct name name_in_description(const struct node *node, const char *description);
bool pattern_is_for_descriptions(const char *pattern);
/* Whether a pattern picks a node with this description. */
bool pattern_picks(const char *pattern, const struct node *node, const char *description);
