/* Partitions, as UFM's clients read them. A client takes a member that is not listed for revoked,
 * and hands its host on. So a port that still holds a key is listed, whatever is stored. */
#include "manager/api/ufm.h"
#include "manager/commands/report_job.h"
#include "manager/partitions/by_key.h"
#include "plan/changes.h"

#include <inttypes.h>

struct listing {
	struct arena arena;
	partition_list partitions;
	struct map by_pkey; /* indices of those */
	member_vec members; /* a port may be there twice; the first counts */
	bool is_known, default_is_open;
};

static void list_partition(struct listing *listing, struct partition_policy partition)
{
	partition.name = arena_strdup(&listing->arena, partition.name);
	map_put(&listing->by_pkey, partition.pkey, listing->partitions.count);
	POLICY_LIST_PUSH(&listing->partitions, &listing->arena, partition);
}

static void list_holders(struct listing *listing, const struct sm *sm, uint16_t only)
{
	const struct fabric *live = sm_fabric(sm);

	FOR_EACH_ENDPOINT (port, live) {
		struct pkey_table table = port_pkeys(live, port);

		for (unsigned i = 0; port->state == PORT_ACTIVE && i < table.count; i++) {
			uint16_t pkey = table.keys[i] & PKEY_DEFAULT;

			if (!pkey || pkey == PKEY_DEFAULT || (only && pkey != only) ||
			    !sm_node_present(sm, port->node))
				continue;
			if (!map_has(&listing->by_pkey, pkey))
				list_partition(listing, (struct partition_policy){
								name_by_key(pkey).text, pkey });
			VEC_PUSH(&listing->members,
				 (struct stored_member){ pkey, port->guid,
							 port_membership_type(live, port, pkey),
							 .index0 = !i });
		}
	}
}

static void *gather(struct manager *manager, const json_t *arguments)
{
	struct partitions *partitions = manager_partitions(manager);
	struct listing *listing = NEW(struct listing);
	uint16_t only = json_get_integer(arguments, "pkey");
	bool isolated;

	/* The role may have gone while this waited for its turn. */
	if (!manager->plan)
		return listing;

	partition_list known =
		partitions_known(partitions, manager->records, &isolated, &listing->arena);
	POLICY_LIST_PUSH(&known, &listing->arena, default_partition());
	VEC_FOREACH (partition, &known) {
		if ((only && partition->pkey != only) ||
		    map_has(&listing->by_pkey, partition->pkey))
			continue;
		list_partition(listing, *partition);
		if (json_get_flag(arguments, "guids_data") && partition->pkey != PKEY_DEFAULT)
			members_of_partition(partitions->members, manager->records, partition->pkey,
					     &listing->arena, &listing->members);
	}
	list_holders(listing, manager->sm, only);
	listing->default_is_open =
		!isolated &&
		partitions_leave_default_open(&rules_policy(&partitions->rules)->partitions);
	listing->is_known = true;
	return listing;
}

/* One value that a client does not know makes it drop the whole list. */
static json_t *qos_of(const struct partition_policy *partition)
{
	uint32_t mbps = ufm_rates[0];

	for (const uint32_t *rate = ufm_rates; *rate; rate++)
		if (*rate <= MAX(partition->asked_mbps, partition->rate_mbps))
			mbps = *rate;
	return json_pack("{si si so}", "mtu_limit",
			 partition->ipoib.broadcast.mtu == MTU_4096 ? 4 : 2, "service_level",
			 partition->sl == SL_UNSET ? 0 : partition->sl, "rate_limit",
			 mbps % 1000 ? json_real(mbps / 1e3) : json_integer(mbps / 1000));
}

static json_t *describe(const struct listing *listing, const struct partition_policy *partition,
			const json_t *arguments)
{
	bool is_default = partition->pkey == PKEY_DEFAULT,
	     has_guids = json_get_flag(arguments, "guids_data");

	return json_pack(
		"{so sb so* so* ss* so*}", "partition",
		json_text(is_default ? "management" : partition->name), "ip_over_ib",
		partition->ipoib.enabled, "guids", has_guids ? json_array() : NULL, "qos_conf",
		json_get_flag(arguments, "qos_conf") ? qos_of(partition) : NULL, "membership",
		!is_default || !has_guids  ? NULL
		: listing->default_is_open ? "full"
					   : "limited",
		"index0", is_default && has_guids ? json_true() : NULL);
}

static int by_pkey_and_guid(const void *left, const void *right)
{
	const struct stored_member *a = left, *b = right;

	return a->pkey != b->pkey   ? COMPARE(a->pkey, b->pkey)
	       : a->guid != b->guid ? COMPARE(a->guid, b->guid)
				    : COMPARE(!a->partition, !b->partition);
}

static void add_members(struct listing *listing, const json_t *described)
{
	const struct stored_member *last = NULL;

	VEC_SORT(&listing->members, by_pkey_and_guid);
	VEC_FOREACH (member, &listing->members) {
		uint32_t index = map_get(&listing->by_pkey, member->pkey);
		const struct partition_policy *partition = &listing->partitions.items[index];
		json_t *guids = json_object_get(json_array_get(described, index), "guids");

		if (!guids || (last && last->pkey == member->pkey && last->guid == member->guid) ||
		    (member->partition && strcasecmp(member->partition, partition->name) != 0))
			continue;
		last = member;
		json_array_append_new(
			guids, json_pack("{so ss sb}", "guid",
					 json_sprintf("%016" PRIx64, member->guid), "membership",
					 member->membership & MEMBER_FULL ? "full" : "limited",
					 "index0", member->index0 || partition->index0));
	}
}

static json_t *arrange(struct listing *listing, const json_t *arguments)
{
	json_auto_t *described = json_array();
	bool has_details =
		json_get_flag(arguments, "guids_data") || json_get_flag(arguments, "qos_conf");

	VEC_FOREACH (partition, &listing->partitions)
		json_array_append_new(described, describe(listing, partition, arguments));
	add_members(listing, described);
	if (json_object_get(arguments, "pkey"))
		return listing->partitions.count ? json_incref(json_array_get(described, 0))
						 : json_object();

	json_t *all = has_details ? json_object() : json_array();
	for (size_t i = 0; i < listing->partitions.count; i++) {
		const char *pkey =
			arena_printf(&listing->arena, "0x%x", listing->partitions.items[i].pkey);

		if (has_details)
			json_object_set(all, pkey, json_array_get(described, i));
		else
			json_array_append_new(all, json_string(pkey));
	}
	return all;
}

static json_t *build(struct report *report)
{
	struct listing *listing = report->detail;
	json_t *result = listing->is_known ? ufm_result(arrange(listing, report->call->arguments))
					   : json_pack("{ss}", "error",
						       "this manager is no longer the master");

	map_free(&listing->by_pkey);
	VEC_FREE(&listing->members);
	arena_free(&listing->arena);
	free(listing);
	return result;
}

void serve_ufm_partitions(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, build, .gather = gather });
}
