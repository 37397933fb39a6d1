/* What the changes to partitions and to their members share. Each can be repeated, and is confirmed
 * when the ports that it concerns, and the switch ports before them, are seen to hold it. */
#pragma once

#include "manager/partitions/partitions.h"

/* The `own` of such a change. */
struct edit {
	partition_list known; /* every partition there is, by the draft; see edit_begin */
	bool isolated;	      /* by what is stored */
	struct partition_policy partition;
	bool exists;	     /* afterwards */
	unsigned membership; /* that the ports get, or 0 if they leave */
	bool told_of_reach;  /* of one that is a full member of the default partition */
	VEC(uint64_t) guids; /* of the ports concerned */
};

/* The policy whose partitions are in force. */
const struct policy *deciding_policy(const struct change *change);
struct edit *edit_begin(struct change *change);
void edit_take(struct change *change, const struct partition_policy *partition, bool exists);
/* Completes the result. `verb` is for the log. */
void edit_describe(struct change *change, bool changed, const char *verb);
enum change_verdict edit_confirm(struct change *change);
void edit_end(struct change *change);

/* Fails the change if the plan that has it lacks keys for the port. */
enum change_verdict confirm_all_keys(struct change *change, uint64_t guid);
