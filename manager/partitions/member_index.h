/* Finds the stored members of one partition, or the partitions of one port, without reading all.
 *
 * It only suggests. It also has what changes have written into their drafts, and those may come to
 * nothing, so whatever it gives is then read from the draft. */
#pragma once

#include "manager/partitions/records.h"

typedef VEC(struct stored_member) member_vec;

struct member_index *member_index_create(struct records *records);
void member_index_destroy(struct member_index *index);

/* Both append records, whose texts live in the arena. */
void members_of_port(const struct member_index *index, struct records *draft, uint64_t guid,
		     struct arena *arena, member_vec *members);
void members_of_partition(const struct member_index *index, struct records *draft, uint16_t pkey,
			  struct arena *arena, member_vec *members);
/* A membership of 0 removes the member. Returns whether that changed anything. */
bool record_member(struct member_index *index, struct records *draft,
		   const struct stored_member *member);
