/* What the changes to partitions and to their members share. Each can be repeated, and is confirmed
 * when the ports that it concerns, and the switch ports before them, are seen to hold it. */
#pragma once

#include "manager/partitions/partitions.h"

/* The `own` of such a change. */
struct edit {
	partition_list known; /* every partition there is, by the draft */
	bool isolated;	      /* by what is stored */
	struct partition_policy partition;
	bool exists;	     /* afterwards */
	unsigned membership; /* that the ports get, or 0 if they leave */
	bool told_of_reach;  /* of one that is a full member of the default partition */
	bool index0;	     /* for the ports that get it */
	bool by_key;	     /* others may make or delete a partition with its P_Key meanwhile */
	VEC(uint64_t) guids; /* of the ports concerned */
	VEC(uint8_t) memberships; /* that each of those gets */
};

/* The policy whose partitions are in force. */
const struct policy *deciding_policy(const struct change *change);
/* Every partition there is, by records that may be ahead of the plan. They keep their members only
 * if they are the rules', and only until the loop goes on. */
partition_list partitions_known(struct partitions *partitions, struct records *records,
				bool *isolated, struct arena *arena);
struct edit *edit_begin(struct change *change);
bool edit_finds_default_open(const struct change *change);
/* Whether the caller may change this partition or, given NULL, one that does not exist. */
bool edit_is_allowed(struct change *change, const struct partition_policy *partition);
/* Adds a port, with the edit's present membership. */
void edit_concern(struct edit *edit, uint64_t guid);
void edit_take(struct change *change, const struct partition_policy *partition, bool exists);
/* Completes the result. `verb` is for the log. */
void edit_describe(struct change *change, bool changed, const char *verb);
enum change_verdict edit_confirm(struct change *change);
void edit_end(struct change *change);

/* Fails the change if the plan that has it lacks keys for the port. */
enum change_verdict confirm_all_keys(struct change *change, uint64_t guid);

/* In member_changes.c: gives the port the edit's membership of its partition, or takes it out. */
bool edit_member(struct change *change, uint64_t guid, bool *changed);

/* In changes.c. */
void edit_drop_members(struct change *change, uint16_t pkey);
/* Takes "ipoib", "mtu", "sl" and "rate", where the arguments have them. */
bool edit_read_settings(const json_t *arguments, struct partition_policy *partition,
			struct error *error);
/* Deletes the edit's partition. */
void edit_delete(struct change *change);
/* Like edit_confirm, and then also for all ports that hold the key of one that is deleted. */
enum change_verdict edit_confirm_deletion(struct change *change);
