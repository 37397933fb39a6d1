/* Partitions as OpenSM builds them up, definition by definition.
 *
 * There a later entry for a port replaces an earlier one. Here the more specific entry wins, so
 * what a later ALL overrides is changed on the way. */
#pragma once

#include "policy/partitions.h"

struct member {
	struct host_selector selector;
	unsigned membership;
};

/* A group that is given several scopes exists in each. */
struct group_flags {
	struct multicast_policy group; /* but for its scope */
	uint16_t scopes;	       /* a bit for each */
};

struct draft {
	struct partition_policy partition;
	const char *given_name;
	VEC(struct member) members;
	struct map member_by_key;
};

struct drafts {
	struct arena *arena;
	VEC(struct draft) all;
	uint16_t last_generated;
};

/* The partition with this P_Key or, given 0, with this name; a new one if there is none. Valid
 * until the next call. */
struct draft *drafts_open(struct drafts *drafts, const char *name, uint16_t pkey);
void draft_add_member(struct draft *draft, struct host_selector selector, unsigned membership);
/* False if it exists already in each of its scopes. */
bool drafts_add_group(struct drafts *drafts, struct draft *draft, struct group_flags flags);
/* The narrowest scope gets the broadcast group, and each other one a further group. */
void drafts_enable_ipoib(struct drafts *drafts, struct draft *draft, struct group_flags flags);
/* Turns them into partitions, and frees them. */
void drafts_finish(struct drafts *drafts, partition_list *list);
