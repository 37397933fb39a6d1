/* Partitions that two managers have changed while they were apart. Their records may each be sound
 * and still join tenants, since a P_Key or a name can have been given out on both sides.
 *
 * - Two partitions with one P_Key and different names stay two: the later name gets another P_Key.
 *   Any two managers that merge the same come to the same, and a third's revocations follow it.
 * - Two with one name are taken for one, with only the members that both have.
 * - A member is dropped if the other side has deleted its partition, or made it anew.
 * - A port that each side has put into a different partition is left in neither.
 * - A port that one side has moved is in no tenant that only the other has put it into. */
#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"

#include <inttypes.h>

struct placement {
	const struct stored_partition *partition;
	enum side side;
	uint16_t pkey; /* that it has now */
};

struct mending {
	struct merge *merge;
	struct partitions *partitions;
	struct arena arena;
	/* By side: what it has changed, unknown to the other. Deleted members are left out. */
	VEC(struct stored_partition) made[2];
	VEC(struct stored_member) added[2];
	VEC(struct placement) placed; /* each new partition that lives on, by name */
};

static const struct stored_partition *made_with_pkey(const struct mending *mending, enum side side,
						     uint16_t pkey)
{
	VEC_FOREACH (made, &mending->made[side])
		if (made->pkey == pkey)
			return made;
	return NULL;
}

static const struct stored_partition *made_with_name(const struct mending *mending, enum side side,
						     const char *name)
{
	VEC_FOREACH (made, &mending->made[side])
		if (made->name && name && !strcasecmp(made->name, name))
			return made;
	return NULL;
}

static void gather(struct mending *mending, enum side side)
{
	struct merge *merge = mending->merge;

	FOR_EACH_RECORD (struct stored_partition, each, merge->sides[side], &partitions_section,
			 &mending->arena)
		if (merge_is_new(merge, side, &partitions_section, each))
			VEC_PUSH(&mending->made[side], *each);
	FOR_EACH_RECORD (struct stored_member, each, merge->sides[side], &members_section,
			 &mending->arena)
		if (merge_is_new(merge, side, &members_section, each))
			VEC_PUSH(&mending->added[side], *each);
}

/* One that was deleted is passed over too, since ports may still hold it. */
static uint16_t unused_pkey(const struct mending *mending)
{
	const struct plan *plan = mending->partitions->manager->plan;
	struct stored_partition like = { PKEY_DEFAULT - 1 };

	while (like.pkey &&
	       (records_have(mending->merge->result, &partitions_section, &like) ||
		partition_by_pkey(&rules_policy(&mending->partitions->rules)->partitions,
				  like.pkey) ||
		(plan && partition_by_pkey(&plan->partitions->in_force, like.pkey))))
		like.pkey--;
	return like.pkey;
}

/* Whether the other side knew the partition under the P_Key that it was moved from, and only so. */
static bool was_known_unmoved(const struct mending *mending, enum side side,
			      const struct stored_partition *partition)
{
	return partition->moved_from && !made_with_name(mending, !side, partition->name) &&
	       version_is_known(
		       mending->merge->sides[!side],
		       (struct version){ partition->from_writer, partition->from_counter });
}

static const struct placement *placed_as(const struct mending *mending, const char *name,
					 uint16_t pkey)
{
	VEC_FOREACH (each, &mending->placed)
		if (name ? !strcasecmp(each->partition->name, name) : each->pkey == pkey)
			return each;
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	const struct placement *one = a, *other = b;
	int order = strcasecmp(one->partition->name, other->partition->name);

	return order			  ? order
	       : one->pkey != other->pkey ? COMPARE(one->pkey, other->pkey)
					  : COMPARE(one->side, other->side);
}

static void move_partition(struct mending *mending, struct placement *placement, const char *keeper)
{
	struct merge *merge = mending->merge;
	struct stored_partition moved = *placement->partition;
	struct version version =
		version_of(merge->sides[placement->side], partitions_section.name,
			   section_key(&partitions_section, &moved, &mending->arena));

	moved.moved_from = moved.pkey;
	moved.from_writer = version.writer;
	moved.from_counter = version.counter;
	moved.pkey = placement->pkey = unused_pkey(mending);
	if (moved.pkey)
		records_write(merge->result, &partitions_section, &moved);
	merge_report(merge, &partitions_section, &moved,
		     "two managers gave P_Key 0x%04x to different partitions while they were "
		     "apart: \"%s\" keeps it, and \"%s\" now has 0x%04x",
		     moved.moved_from, keeper, moved.name, moved.pkey);
}

static void place_partitions(struct mending *mending)
{
	struct merge *merge = mending->merge;
	SCRATCH VEC(struct placement) wishes = { 0 };

	for (enum side side = OURS; side <= THEIRS; side++)
		VEC_FOREACH (made, &mending->made[side])
			if (made->name && !(was_known_unmoved(mending, side, made) &&
					    made_with_pkey(mending, !side, made->moved_from)))
				VEC_PUSH(&wishes, (struct placement){ made, side, made->pkey });
	VEC_SORT(&wishes, by_name);
	VEC_FOREACH (wish, &wishes) {
		const struct placement *keeper = placed_as(mending, NULL, wish->pkey);

		if (placed_as(mending, wish->partition->name, 0))
			continue;
		if (keeper)
			move_partition(mending, wish, keeper->partition->name);
		else if (wish->side == THEIRS)
			merge_take(merge, &partitions_section, wish->partition);
		VEC_PUSH(&mending->placed, *wish);
	}
	for (enum side side = OURS; side <= THEIRS; side++)
		VEC_FOREACH (made, &mending->made[side])
			if (made->name && !placed_as(mending, NULL, made->pkey))
				records_write(merge->result, &partitions_section,
					      &(struct stored_partition){ made->pkey });
}

/* The P_Key under which a new member lives on, or 0. It may lower the membership. */
static uint16_t fate_of(struct mending *mending, enum side side, struct stored_member *member)
{
	const struct stored_partition *own = made_with_pkey(mending, side, member->pkey),
				      *twin = made_with_name(mending, !side, member->partition);
	const struct placement *placement = placed_as(mending, member->partition, 0);

	if (!own)
		return made_with_pkey(mending, !side, member->pkey) ? 0 : member->pkey;

	struct stored_member like = { twin ? twin->pkey : own->moved_from, member->guid };
	if (twin || (was_known_unmoved(mending, side, own) &&
		     merge_is_new(mending->merge, !side, &members_section, &like))) {
		const struct stored_member *other = records_read(
			mending->merge->sides[!side], &members_section, &like, &mending->arena);

		if (!other)
			return 0;
		member->membership = MIN(member->membership, other->membership);
	}
	return placement ? placement->pkey : 0;
}

static struct stored_member *in_result(struct mending *mending, const struct stored_member *member)
{
	struct stored_member *found =
		records_read(mending->merge->result, &members_section, member, &mending->arena);

	return found && !strcasecmp(found->partition, member->partition) ? found : NULL;
}

/* Afterwards, a member that is gone has no membership. */
static void take_out_members(struct mending *mending, enum side side)
{
	struct merge *merge = mending->merge;

	VEC_FOREACH (member, &mending->added[side]) {
		uint16_t pkey = fate_of(mending, side, member);

		/* If the other side has removed it, that has been reported. */
		if (!records_have(merge->taken, &members_section, member)) {
			member->membership = 0;
			continue;
		}
		if (pkey != member->pkey && in_result(mending, member))
			records_erase(merge->result, &members_section, member);
		if (!pkey)
			merge_report(merge, &members_section, member,
				     "port 0x%016" PRIx64
				     " was in \"%s\" on one manager while another removed it, or "
				     "deleted or made that partition; it is no member",
				     member->guid, member->partition);
		member->membership *= !!pkey;
		member->pkey = pkey;
	}
}

static void put_in_members(struct mending *mending, enum side side)
{
	VEC_FOREACH (member, &mending->added[side]) {
		const struct stored_member *found =
			member->membership ? in_result(mending, member) : NULL;

		if (member->membership && (!found || found->membership > member->membership))
			records_write(mending->merge->result, &members_section, member);
	}
}

static bool is_a_tenants(struct mending *mending, const struct stored_member *member)
{
	const struct stored_partition *partition =
		records_read(mending->merge->result, &partitions_section,
			     &(struct stored_partition){ member->pkey }, &mending->arena);

	return member->pkey != PKEY_DEFAULT && !(partition && partition->shared);
}

static bool makes_a_tenant(struct mending *mending, const struct stored_member *member)
{
	return member->membership & MEMBER_FULL && is_a_tenants(mending, member);
}

static bool has_added(const struct mending *mending, enum side side,
		      const struct stored_member *member)
{
	VEC_FOREACH (each, &mending->added[side])
		if (each->guid == member->guid && each->pkey == member->pkey)
			return true;
	return false;
}

static void undo_double_grants(struct mending *mending)
{
	VEC_FOREACH (ours, &mending->added[OURS])
		VEC_FOREACH (theirs, &mending->added[THEIRS]) {
			if (ours->guid != theirs->guid || !makes_a_tenant(mending, ours) ||
			    !makes_a_tenant(mending, theirs) || has_added(mending, OURS, theirs) ||
			    has_added(mending, THEIRS, ours))
				continue;
			records_erase(mending->merge->result, &members_section, ours);
			records_erase(mending->merge->result, &members_section, theirs);
			merge_report(mending->merge, &members_section, ours,
				     "two managers put port 0x%016" PRIx64
				     " into \"%s\" and into \"%s\" while they were apart; it is in "
				     "neither",
				     ours->guid, ours->partition, theirs->partition);
		}
}

static void complete_moves(struct mending *mending, enum side side)
{
	VEC_FOREACH (member, &mending->added[side]) {
		if (!member->membership || !is_a_tenants(mending, member) ||
		    !merge_is_new(mending->merge, !side, &moved_section, &member->guid) ||
		    has_added(mending, !side, member) || !in_result(mending, member))
			continue;
		records_erase(mending->merge->result, &members_section, member);
		merge_report(mending->merge, &members_section, member,
			     "port 0x%016" PRIx64 " was put into \"%s\" on one manager while "
			     "another moved it elsewhere; it is no member",
			     member->guid, member->partition);
	}
}

void partitions_mend_merge(void *partitions, struct merge *merge)
{
	struct mending mending = { merge, partitions };

	rules_mend_merge(merge);
	/* If the other has seen all that one has, its records are simply newer. */
	if (versions_lacking(merge->sides[THEIRS], merge->sides[OURS]) != NOTHING_NEW) {
		gather(&mending, OURS);
		gather(&mending, THEIRS);
		place_partitions(&mending);
		take_out_members(&mending, OURS);
		take_out_members(&mending, THEIRS);
		put_in_members(&mending, OURS);
		put_in_members(&mending, THEIRS);
		undo_double_grants(&mending);
		complete_moves(&mending, OURS);
		complete_moves(&mending, THEIRS);
	}
	for (enum side side = OURS; side <= THEIRS; side++) {
		VEC_FREE(&mending.made[side]);
		VEC_FREE(&mending.added[side]);
	}
	VEC_FREE(&mending.placed);
	arena_free(&mending.arena);
}
