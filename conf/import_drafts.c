#include "conf/import_drafts.h"

#include "conf/import_nodes.h"

enum { MAX_NAME = 56 };

static struct draft *find_draft(struct drafts *drafts, uint16_t pkey, const char *name)
{
	VEC_FOREACH (draft, &drafts->all)
		if (pkey ? draft->partition.pkey == pkey
			 : *name && !strcmp(draft->given_name, name))
			return draft;
	return NULL;
}

/* Names are free text there, and need not differ. */
static const char *fit_name(struct drafts *drafts, const char *given, uint16_t pkey)
{
	struct arena *arena = drafts->arena;
	const char *name = import_name(arena, *given ? given : "pkey", MAX_NAME);
	bool taken = !*given;

	VEC_FOREACH (draft, &drafts->all)
		taken |= !strcasecmp(draft->partition.name, name);
	return taken ? arena_printf(arena, "%s-0x%04x", name, pkey) : name;
}

struct draft *drafts_open(struct drafts *drafts, const char *name, uint16_t pkey)
{
	struct draft *known = find_draft(drafts, pkey, name);

	if (known)
		return known;
	while (!pkey || find_draft(drafts, pkey, ""))
		pkey = ++drafts->last_generated;

	struct draft draft = { partition_policy_defaults(), arena_strdup(drafts->arena, name) };
	draft.partition.name = fit_name(drafts, name, pkey);
	draft.partition.pkey = pkey;
	VEC_PUSH(&drafts->all, draft);
	return &drafts->all.items[drafts->all.count - 1];
}

/* GUIDs and SELF are taken for those of hosts, which a file of partitions cannot tell. */
static bool includes(enum selector_kind wide, enum selector_kind narrow)
{
	return wide != narrow &&
	       (wide == SELECT_ALL ||
		(wide == SELECT_HOSTS && (narrow == SELECT_GUID || narrow == SELECT_SELF)));
}

void draft_add_member(struct draft *draft, struct host_selector selector, unsigned membership)
{
	uint64_t key = selector.kind == SELECT_GUID ? selector.guid : ~(uint64_t)selector.kind;
	uint32_t index = map_get(&draft->member_by_key, key);

	if (index < draft->members.count) {
		draft->members.items[index].membership = membership;
	} else {
		map_put(&draft->member_by_key, key, draft->members.count);
		VEC_PUSH(&draft->members, (struct member){ selector, membership });
	}
	if (selector.kind != SELECT_ALL && selector.kind != SELECT_HOSTS)
		return;
	VEC_FOREACH (member, &draft->members)
		if (includes(selector.kind, member->selector.kind))
			member->membership = membership;
}

/* The group in the narrowest of its scopes, which is then taken out of them. */
static struct multicast_policy take_scope(struct group_flags *flags)
{
	struct multicast_policy group = flags->group;

	group.scope = flags->scopes ? ffs(flags->scopes) - 1 : SCOPE_LINK_LOCAL;
	flags->scopes &= ~(1u << group.scope);
	return group;
}

static bool has_group(const struct drafts *drafts, const struct draft *draft, struct gid mgid)
{
	if (draft->partition.ipoib.enabled &&
	    !gid_compare(partition_broadcast_mgid(&draft->partition), mgid))
		return true;
	VEC_FOREACH (each, &drafts->all)
		VEC_FOREACH (other, &each->partition.multicast)
			if (!gid_compare(other->mgid, mgid))
				return true;
	return false;
}

bool drafts_add_group(struct drafts *drafts, struct draft *draft, struct group_flags flags)
{
	size_t before = draft->partition.multicast.count;

	if (!flags.group.qkey && mgid_is_ipoib(flags.group.mgid))
		flags.group.qkey = IPOIB_QKEY;
	do {
		struct multicast_policy group = take_scope(&flags);

		mgid_set_scope(&group.mgid, group.scope);
		if (!has_group(drafts, draft, group.mgid))
			POLICY_LIST_PUSH(&draft->partition.multicast, drafts->arena, group);
	} while (flags.scopes);
	return draft->partition.multicast.count > before;
}

void drafts_enable_ipoib(struct drafts *drafts, struct draft *draft, struct group_flags flags)
{
	if (!flags.group.qkey)
		flags.group.qkey = IPOIB_QKEY;
	draft->partition.ipoib = (struct ipoib_policy){ true, take_scope(&flags) };
	flags.group.mgid = partition_broadcast_mgid(&draft->partition);
	if (flags.scopes)
		drafts_add_group(drafts, draft, flags);
}

static struct host_set members_with(struct arena *arena, const struct draft *draft,
				    unsigned membership)
{
	struct host_set set = { ARENA_NEW(arena, struct host_selector, draft->members.count) };
	uint32_t all = map_get(&draft->member_by_key, ~(uint64_t)SELECT_ALL);
	bool uniform = all != NO_INDEX;

	VEC_FOREACH (member, &draft->members)
		uniform &= member->membership == membership;
	VEC_FOREACH (member, &draft->members)
		if (member->membership == membership &&
		    (!uniform || member->selector.kind == SELECT_ALL))
			set.items[set.count++] = member->selector;
	return set;
}

/* Of several that ask for index 0 OpenSM obeys the last, and ibfm the first. */
void drafts_finish(struct drafts *drafts, partition_list *list)
{
	struct arena *arena = drafts->arena;

	list->items = ARENA_NEW(arena, struct partition_policy, drafts->all.count);
	VEC_FOREACH (draft, &drafts->all) {
		struct partition_policy partition = draft->partition;
		size_t position = partition.index0 ? 0 : list->count;

		partition.full = members_with(arena, draft, MEMBER_FULL);
		partition.limited = members_with(arena, draft, MEMBER_LIMITED);
		partition.both = members_with(arena, draft, MEMBER_BOTH);
		memmove(list->items + position + 1, list->items + position,
			(list->count++ - position) * sizeof(partition));
		list->items[position] = partition;
		VEC_FREE(&draft->members);
		map_free(&draft->member_by_key);
	}
	VEC_FREE(&drafts->all);
}
