/* The groups that exist with or without members: each partition's broadcast group, which an IPoIB
 * host can join but not create, and those that the configuration lists. */
#include "sa/groups.h"
#include "sa/selector.h"
#include "sa/stored.h"

struct permanent_group {
	struct group_settings settings;
	bool yields; /* nobody asked for these settings, so those of an existing group stay */
};

typedef VEC(struct permanent_group) permanent_vec;

static struct permanent_group describe(const struct sa *sa,
				       const struct partition_policy *partition,
				       const struct multicast_policy *asked, struct gid mgid)
{
	struct group_settings settings = {
		.mgid = mgid,
		.qkey = asked->qkey,
		.flow_label = asked->flow_label,
		.pkey = partition->pkey | PKEY_FULL_MEMBER,
		.traffic_class = asked->traffic_class,
	};
	struct qos_choice choice = group_classify(sa, &settings);
	struct capacity capacity =
		capacity_of_choice((struct capacity){ asked->mtu, asked->rate_mbps }, &choice);

	settings.mtu = capacity.mtu;
	settings.rate = rate_to_give(&sa->policy->sa, capacity.mbps);
	settings.sl = choice.rule || asked->sl == SL_UNSET ? choice.sl : asked->sl;
	settings.lifetime = lifetime_of_class(choice.class, sa->subnet);
	return (struct permanent_group){
		settings,
		.yields = (partition->origin == PARTITION_IMPLIED ||
			   partition->origin == PARTITION_ADOPTED) &&
			  !sa->policy->qos.class_count && !sa->policy->sa.max_rate_mbps,
	};
}

/* The default partition comes first, for its broadcast group to get the first MLID as is usual. */
static permanent_vec list_wanted(const struct sa *sa, const partition_list *partitions)
{
	permanent_vec wanted = { 0 };

	for (int is_default = 1; is_default >= 0; is_default--)
		VEC_FOREACH (partition, partitions) {
			if ((partition->pkey == PKEY_DEFAULT) != is_default)
				continue;
			if (partition->ipoib.enabled)
				VEC_PUSH(&wanted,
					 describe(sa, partition, &partition->ipoib.broadcast,
						  partition_broadcast_mgid(partition)));
			VEC_FOREACH (group, &partition->multicast)
				VEC_PUSH(&wanted, describe(sa, partition, group, group->mgid));
		}
	return wanted;
}

/* Lowers the MTU of each broadcast group that is to fit: to that of its members' links, and of the
 * links between switches. */
static void fit_to_members(const struct sa *sa, const partition_list *partitions,
			   permanent_vec *wanted)
{
	const struct fabric *fabric = sa->subnet->fabric;
	struct capacity trunks = NO_LIMIT;
	SCRATCH_MAP(mtus);

	VEC_FOREACH (partition, partitions)
		if (partition->ipoib.enabled && partition->ipoib.fits)
			map_put(&mtus, partition->pkey, MTU_4096);
	if (!mtus.count)
		return;
	VEC_FOREACH (member, &fabric->ports) {
		const struct port *port = port_physical(fabric, member);

		if (port->peer == NO_INDEX || !port->mtu || port->mtu >= MTU_4096)
			continue;

		struct pkey_table table = port_pkeys(fabric, member);
		if (port_is_host(fabric, port)) {
			for (unsigned i = 0; i < table.count; i++)
				if (map_has(&mtus, table.keys[i] & PKEY_DEFAULT))
					map_put(&mtus, table.keys[i] & PKEY_DEFAULT,
						MIN(map_get(&mtus, table.keys[i] & PKEY_DEFAULT),
						    port->mtu));
		} else if (port_peer_switch(fabric, port) != NO_INDEX) {
			capacity_limit(&trunks, fabric, port);
		}
	}
	VEC_FOREACH (group, wanted) {
		uint32_t mtu = map_get(&mtus, group->settings.pkey & PKEY_DEFAULT);

		if (mtu != NO_INDEX)
			group->settings.mtu = MIN(group->settings.mtu, MIN(mtu, trunks.mtu));
	}
}

static void demote(UNUSED struct sa *sa, struct group *group, UNUSED void *context)
{
	group->permanent = false;
}

static void reap(struct sa *sa, struct group *group, UNUSED void *context)
{
	group_reap(sa, group);
}

/* Returns whether members hold settings that are no longer so. */
static bool resettle(struct sa *sa, struct group *group, const struct group_settings *settings)
{
	uint8_t before[MEMBER_RECORD_BYTES], after[MEMBER_RECORD_BYTES];

	group_write_record(group, NULL, 0, before);
	group->settings = *settings;
	group_write_record(group, NULL, 0, after);
	if (!memcmp(before, after, sizeof(before)))
		return false;
	store_group(sa->records, group, true);
	return group->members.count != 0;
}

/* IPoIB joins its other groups with exactly the settings of its broadcast group, so they follow. */
static void follow_broadcast(struct sa *sa, struct group *group, UNUSED void *context)
{
	struct gid mgid = group->settings.mgid;
	const struct group *broadcast =
		group_find(sa, mgid_broadcast(mgid_scope(mgid), group->settings.pkey));

	if (group->permanent || !mgid_is_ipoib(mgid) || !broadcast)
		return;

	struct group_settings settings = broadcast->settings;
	settings.mgid = mgid;
	resettle(sa, group, &settings);
}

void sa_follow_partitions(struct sa *sa, const partition_list *partitions, index_vec *changed)
{
	path_terms_gather(&sa->partitions, partitions);

	SCRATCH permanent_vec wanted = list_wanted(sa, partitions);
	fit_to_members(sa, partitions, &wanted);
	groups_each(sa, demote, NULL);
	VEC_FOREACH (each, &wanted) {
		struct group *group = group_find(sa, each->settings.mgid);

		if (!group)
			continue;
		group->permanent = true;
		if (!each->yields && resettle(sa, group, &each->settings))
			VEC_PUSH(changed, each->settings.pkey & PKEY_DEFAULT);
	}
	groups_each(sa, reap, NULL);
	if (changed->count)
		groups_each(sa, follow_broadcast, NULL);
	sa->counters.groups_without_mlid = 0;
	VEC_FOREACH (each, &wanted) {
		if (group_find(sa, each->settings.mgid))
			continue;

		uint16_t mlid = groups_choose_mlid(sa, &each->settings);
		if (mlid)
			group_create(sa, &each->settings, mlid)->permanent = true;
		sa->counters.groups_without_mlid += !mlid;
	}
}
