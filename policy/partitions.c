#include "policy/partitions.h"

#include "base/text.h"

struct multicast_policy multicast_policy_defaults(void)
{
	/* What every adapter can join. The rate gates joining; it does not slow unicast. */
	return (struct multicast_policy){
		.qkey = IPOIB_QKEY,
		.rate_mbps = 10000,
		.mtu = MTU_2048,
		.sl = SL_UNSET,
		.scope = SCOPE_LINK_LOCAL,
	};
}

struct partition_policy partition_policy_defaults(void)
{
	return (struct partition_policy){ .sl = SL_UNSET,
					  .ipoib.broadcast = multicast_policy_defaults() };
}

struct partition_policy default_partition(void)
{
	struct partition_policy partition = partition_policy_defaults();

	partition.name = "default";
	partition.pkey = PKEY_DEFAULT;
	partition.ipoib.enabled = true;
	return partition;
}

static void copy_place(struct place *place, struct arena *arena)
{
	if (place->file)
		place->file = arena_strdup(arena, place->file);
}

static void flatten(struct host_set *set, struct arena *arena)
{
	struct host_set flat = { 0 };

	FOR_EACH_SELECTOR (selector, set) {
		struct host_selector copy = *selector;

		copy.text = arena_strdup(arena, copy.text);
		copy.pattern = copy.pattern ? arena_strdup(arena, copy.pattern) : NULL;
		copy.group = NULL;
		copy.place = (struct place){ 0 };
		POLICY_LIST_PUSH(&flat, arena, copy);
	}
	*set = flat;
}

struct partition_policy partition_copy(const struct partition_policy *partition,
				       struct arena *arena)
{
	struct partition_policy copy = *partition;

	copy.name = arena_strdup(arena, partition->name);
	flatten(&copy.full, arena);
	flatten(&copy.limited, arena);
	flatten(&copy.both, arena);
	copy_place(&copy.place, arena);
	copy_place(&copy.ipoib.broadcast.place, arena);
	POLICY_LIST_SET(&copy.multicast, arena, &partition->multicast);
	VEC_FOREACH (group, &copy.multicast)
		copy_place(&group->place, arena);
	return copy;
}

partition_list partition_list_copy(const partition_list *list, struct arena *arena)
{
	partition_list copy = { 0 };

	if (list->items)
		POLICY_LIST_SET(&copy, arena, list);
	VEC_FOREACH (partition, &copy)
		*partition = partition_copy(partition, arena);
	return copy;
}

/* Whether it had IPoIB cannot be read from the ports, and a group too many does no harm. */
struct partition_policy adopted_partition(uint16_t pkey, struct arena *arena)
{
	struct partition_policy partition = default_partition();

	if (pkey != PKEY_DEFAULT)
		partition.name = arena_printf(arena, "pkey-0x%04x", pkey);
	partition.pkey = pkey;
	partition.origin = PARTITION_ADOPTED;
	return partition;
}

struct host_set *partition_members(struct partition_policy *partition, enum membership membership)
{
	if (membership == MEMBER_BOTH)
		return &partition->both;
	return membership == MEMBER_FULL ? &partition->full : &partition->limited;
}

unsigned selector_specificity(enum selector_kind kind)
{
	if (kind == SELECT_ALL)
		return 1;
	return kind == SELECT_HOSTS || kind == SELECT_SWITCHES || kind == SELECT_ROUTERS ? 2 : 3;
}

unsigned partition_membership_of_absent(const struct partition_policy *partition, uint64_t guid,
					const char *description)
{
	const struct host_set *sets[] = { [MEMBER_LIMITED] = &partition->limited,
					  [MEMBER_FULL] = &partition->full,
					  [MEMBER_BOTH] = &partition->both };
	unsigned found = 0, specificity = 0;

	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		FOR_EACH_SELECTOR (selector, sets[membership])
			if (selector_specificity(selector->kind) >= specificity &&
			    selector_picks_absent(selector, guid, description)) {
				specificity = selector_specificity(selector->kind);
				found = membership;
			}
	return found;
}

bool partitions_are_bare(const partition_list *listed)
{
	const struct partition_policy *given = partition_by_pkey(listed, PKEY_DEFAULT);

	return given ? listed->count == 1 && !given->full.count && !given->limited.count &&
			       !given->both.count
		     : !listed->count;
}

bool partitions_leave_default_open(const partition_list *listed)
{
	const struct partition_policy *given = partition_by_pkey(listed, PKEY_DEFAULT);

	return partitions_are_bare(listed) ||
	       (given && partition_membership_of_absent(given, 0, ANY_NAME) & MEMBER_FULL);
}

const struct partition_policy *partition_by_pkey(const partition_list *list, uint16_t pkey)
{
	VEC_FOREACH (partition, list)
		if (partition->pkey == (pkey & ~PKEY_FULL_MEMBER))
			return partition;
	return NULL;
}

const struct partition_policy *partition_by_name(const partition_list *list, const char *name)
{
	VEC_FOREACH (partition, list)
		if (!strcasecmp(partition->name, name))
			return partition;
	return NULL;
}

const struct partition_policy *partition_find(const partition_list *list, const char *text)
{
	const struct partition_policy *named = partition_by_name(list, text);
	uint64_t pkey;

	return named || !text_to_u64(text, &pkey) || pkey > UINT16_MAX
		       ? named
		       : partition_by_pkey(list, pkey);
}

void path_terms_gather(struct path_terms_by_pkey *terms, const partition_list *list)
{
	map_free(&terms->sl);
	map_free(&terms->rate_mbps);
	VEC_FOREACH (partition, list) {
		if (partition->sl != SL_UNSET)
			map_put(&terms->sl, partition->pkey, partition->sl);
		if (partition->rate_mbps)
			map_put(&terms->rate_mbps, partition->pkey, partition->rate_mbps);
	}
}
