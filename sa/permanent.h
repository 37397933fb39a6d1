/* The groups that exist with or without members: each partition's broadcast group, which an IPoIB
 * host can join but not create, and those that the configuration lists. */
#pragma once

#include "sa/sa.h"

/* Makes the permanent groups those of these partitions. Returns whether a group with members got
 * other settings, which they learn only by joining again. */
bool sa_keep_groups_of(struct sa *sa, const partition_list *partitions);
