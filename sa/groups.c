#include "sa/groups.h"

#include "mad/wire/ib.h"
#include "sa/ports.h"
#include "sa/reports.h"
#include "sa/selector.h"
#include "sa/stored.h"

#include <search.h>

/* IPv6 takes a group for each address. Beyond this many MLIDs, or half of them all, such groups
 * share: that leaves MLIDs for others and tables short, and adapters drop what is not theirs. */
enum { SOLICITED_NODE_MLIDS = 1024 };

struct group_registry {
	void *by_mgid; /* a tree of tsearch */
	group_vec by_mlid[MLID_COUNT];
	unsigned end;	     /* of the MLIDs that were ever used, counted from the first */
	unsigned first_free; /* none before it is */
	unsigned solicited_node_mlids, next_shared;
	uint64_t mgids_chosen;
};

struct group_registry *groups_create(void)
{
	return NEW(struct group_registry);
}

static void free_group(void *pointer)
{
	struct group *group = pointer;

	VEC_FREE(&group->members);
	map_free(&group->member_by_guid);
	free(group);
}

void groups_destroy(struct group_registry *registry)
{
	tdestroy(registry->by_mgid, free_group);
	for (unsigned i = 0; i < registry->end; i++)
		VEC_FREE(&registry->by_mlid[i]);
	free(registry);
}

/* A group starts with its MGID. */
static int compare_mgids(const void *a, const void *b)
{
	return gid_compare(*(const struct gid *)a, *(const struct gid *)b);
}

struct group *group_find(const struct sa *sa, struct gid mgid)
{
	struct group **found = tfind(&mgid, &sa->groups->by_mgid, compare_mgids);

	return found ? *found : NULL;
}

struct member *member_find(const struct group *group, uint64_t guid)
{
	uint32_t index = map_get(&group->member_by_guid, guid);

	return index == NO_INDEX ? NULL : &group->members.items[index];
}

const group_vec *groups_with_mlid(const struct sa *sa, unsigned mlid)
{
	return &sa->groups->by_mlid[mlid - LID_MULTICAST_FIRST];
}

unsigned sa_mlid_end(const struct sa *sa)
{
	return LID_MULTICAST_FIRST + sa->groups->end;
}

void sa_each_member(const struct sa *sa, uint16_t mlid,
		    void (*visit)(void *context, uint64_t port_guid, bool receives), void *context)
{
	VEC_FOREACH (group, groups_with_mlid(sa, mlid))
		VEC_FOREACH (member, &(*group)->members)
			visit(context, member->port_guid, member->state & JOIN_RECEIVES);
}

/* The next MLID in turn that has solicited-node groups of the same partition, or 0. */
static uint16_t mlid_to_share(struct group_registry *registry, uint16_t pkey)
{
	for (unsigned tried = 0; tried < registry->end; tried++) {
		unsigned index = registry->next_shared++ % registry->end;
		const group_vec *groups = &registry->by_mlid[index];

		if (groups->count && mgid_is_solicited_node(groups->items[0]->settings.mgid) &&
		    same_partition(groups->items[0]->settings.pkey, pkey))
			return LID_MULTICAST_FIRST + index;
	}
	return 0;
}

uint16_t groups_choose_mlid(struct sa *sa, const struct group_settings *settings)
{
	struct group_registry *registry = sa->groups;
	unsigned capacity = sa->counters.mlids;

	while (registry->first_free < capacity && registry->by_mlid[registry->first_free].count)
		registry->first_free++;

	bool any_free = registry->first_free < capacity;
	bool scarce = !any_free ||
		      registry->solicited_node_mlids >= MIN(SOLICITED_NODE_MLIDS, capacity / 2);
	uint16_t shared = scarce && mgid_is_solicited_node(settings->mgid)
				  ? mlid_to_share(registry, settings->pkey)
				  : 0;
	return shared || !any_free ? shared : LID_MULTICAST_FIRST + registry->first_free;
}

struct gid groups_choose_mgid(struct sa *sa, unsigned scope)
{
	uint64_t subnet = sa->subnet->settings.prefix;
	struct gid mgid = { mgid_prefix(scope, SIGNATURE_SA, subnet >> 32) };

	do
		mgid.guid = subnet << 32 | (uint32_t)++sa->groups->mgids_chosen;
	while (group_find(sa, mgid));
	return mgid;
}

static void tell_builder(const struct sa *sa, const struct group *group)
{
	if (sa->builder.members_changed)
		sa->builder.members_changed(sa->builder.context, group->mlid);
}

struct group *group_create(struct sa *sa, const struct group_settings *settings, uint16_t mlid)
{
	struct group_registry *registry = sa->groups;
	group_vec *sharers = &registry->by_mlid[mlid - LID_MULTICAST_FIRST];
	struct group *group = NEW(struct group);

	group->settings = *settings;
	group->mlid = mlid;
	group = *(struct group **)allocated(tsearch(group, &registry->by_mgid, compare_mgids));
	if (!sharers->count) {
		sa->counters.mlids_used++;
		registry->solicited_node_mlids += mgid_is_solicited_node(settings->mgid);
	}
	VEC_PUSH(sharers, group);
	registry->end = MAX(registry->end, mlid - LID_MULTICAST_FIRST + 1u);
	sa->counters.groups++;
	store_group(sa->records, group, true);
	report_group(sa, NOTICE_GROUP_CREATED, group);
	tell_builder(sa, group);
	return group;
}

static void remove_member(struct sa *sa, struct group *group, uint64_t guid)
{
	uint32_t index = map_get(&group->member_by_guid, guid);
	const struct member *member = &group->members.items[index];
	struct registrant *owner = registrant_find(sa, member->owner);

	if (owner && owner->memberships)
		owner->memberships--;
	group->sustainers -= (member->state & JOIN_SUSTAINS) != 0;
	sa->counters.memberships--;
	VEC_REMOVE(&group->members, index);
	map_put(&group->member_by_guid, group->members.items[index].guid, index);
	map_remove(&group->member_by_guid, guid);
}

void group_put_member(struct sa *sa, struct group *group, struct member member)
{
	const struct member *before = member_find(group, member.guid);

	if (before && before->state == member.state && before->owner == member.owner)
		return;
	if (before)
		remove_member(sa, group, member.guid);
	if (member.state) {
		map_put(&group->member_by_guid, member.guid, group->members.count);
		VEC_PUSH(&group->members, member);
		registrant_get(sa, member.owner)->memberships++;
		group->sustainers += (member.state & JOIN_SUSTAINS) != 0;
		sa->counters.memberships++;
	}
	store_member(sa->records, group->settings.mgid, &member);
	tell_builder(sa, group);
}

static void expel(struct sa *sa, struct group *group, size_t index)
{
	struct member member = group->members.items[index];

	member.state = 0;
	group_put_member(sa, group, member);
}

void group_reap(struct sa *sa, struct group *group)
{
	struct group_registry *registry = sa->groups;
	unsigned index = group->mlid - LID_MULTICAST_FIRST;
	group_vec *sharers = &registry->by_mlid[index];

	if (group->permanent || group->sustainers)
		return;
	while (group->members.count)
		expel(sa, group, group->members.count - 1);
	for (size_t i = sharers->count; i--;)
		if (sharers->items[i] == group)
			VEC_REMOVE(sharers, i);
	if (!sharers->count) {
		sa->counters.mlids_used--;
		registry->solicited_node_mlids -= mgid_is_solicited_node(group->settings.mgid);
		registry->first_free = MIN(registry->first_free, index);
	}
	sa->counters.groups--;
	store_group(sa->records, group, false);
	report_group(sa, NOTICE_GROUP_DELETED, group);
	tdelete(group, &registry->by_mgid, compare_mgids);
	free_group(group);
}

void groups_each(struct sa *sa, void (*visit)(struct sa *, struct group *, void *), void *context)
{
	for (unsigned index = 0; index < sa->groups->end; index++)
		for (size_t i = sa->groups->by_mlid[index].count; i--;)
			visit(sa, sa->groups->by_mlid[index].items[i], context);
}

static void review(struct sa *sa, struct group *group, void *ports)
{
	for (size_t i = group->members.count; i--;) {
		const struct member *member = &group->members.items[i];

		if (!map_has(ports, member->port_guid))
			continue;

		const struct port *port = port_known_as(sa, sa->subnet, member->guid);
		if (!port || port->guid != member->port_guid ||
		    !pkey_entry(effective_pkeys(sa->subnet->fabric, port), group->settings.pkey))
			expel(sa, group, i);
	}
	group_reap(sa, group);
}

void groups_review(struct sa *sa, struct map *ports)
{
	if (ports->count)
		groups_each(sa, review, ports);
}

struct qos_choice group_classify(const struct sa *sa, const struct group_settings *settings)
{
	return qos_classify(sa->policy, &(struct qos_query){
						.has_traffic_class = true,
						.traffic_class = settings->traffic_class,
						.names_pkey = true,
						.pkey = settings->pkey,
						.partitions = &sa->partitions,
					});
}

void group_write_record(const struct group *group, const struct member *member, uint64_t prefix,
			void *record)
{
	const struct group_settings *settings = &group->settings;
	ib_member_rec_t wire = {
		.qkey = htobe32(settings->qkey),
		.mlid = htobe16(group->mlid),
		.mtu = selector_exactly(settings->mtu),
		.tclass = settings->traffic_class,
		.pkey = htobe16(settings->pkey),
		.rate = selector_exactly(settings->rate),
		.pkt_life = selector_exactly(settings->lifetime),
		/* ib_member_set_sl_flow_hop overflows an int from SL 8 on. */
		.sl_flow_hop =
			htobe32((uint32_t)settings->sl << 28 |
				(settings->flow_label & MAX_FLOW_LABEL) << 8 | settings->hop_limit),
		.scope_state = ib_member_set_scope_state(mgid_scope(settings->mgid),
							 member ? member->state : 0),
	};

	gid_write(&wire.mgid, settings->mgid);
	if (member)
		gid_write(&wire.port_gid, (struct gid){ prefix, member->guid });
	memcpy(record, &wire, MEMBER_RECORD_BYTES);
	((uint8_t *)record)[MEMBER_PROXY_BYTE] =
		member && member->owner != member->port_guid ? MEMBER_PROXY_BIT : 0;
}

struct group_settings group_read_settings(const void *record)
{
	ib_member_rec_t wire = { 0 };

	memcpy(&wire, record, MEMBER_RECORD_BYTES);

	struct group_settings settings = {
		.mgid = gid_read(&wire.mgid),
		.qkey = be32toh(wire.qkey),
		.pkey = be16toh(wire.pkey),
		.mtu = selector_code(wire.mtu),
		.rate = selector_code(wire.rate),
		.lifetime = selector_code(wire.pkt_life),
		.traffic_class = wire.tclass,
	};
	ib_member_get_sl_flow_hop(wire.sl_flow_hop, &settings.sl, &settings.flow_label,
				  &settings.hop_limit);
	return settings;
}
