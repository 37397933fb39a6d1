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

struct draft {
	struct partition_policy partition;
	const char *given_name;
	VEC(struct member) members;
	struct map member_by_key;
	VEC(struct multicast_policy) groups;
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
/* Turns them into partitions, and frees them. */
void drafts_finish(struct drafts *drafts, partition_list *list);
