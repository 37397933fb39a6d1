#include "manager/partitions/edit.h"

#include "manager/commands/behind.h"
#include "manager/partitions/member_request.h"
#include "plan/changes.h"

const struct policy *deciding_policy(const struct change *change)
{
	return rules_policy(&((struct partitions *)change->state)->rules);
}

partition_list partitions_known(struct partitions *partitions, struct records *records,
				bool *isolated, struct arena *arena)
{
	const partition_list *listed = &rules_policy(&partitions->rules)->partitions;
	struct partition_state state = { 0 };
	partition_list known = { 0 };

	partition_state_load_partitions(&state, records, arena);
	*isolated = state.isolated;
	POLICY_LIST_SET(&known, arena, listed);
	VEC_FOREACH (partition, &state.commanded)
		POLICY_LIST_PUSH(&known, arena, *partition);
	VEC_FOREACH (partition, &partitions->manager->plan->partitions->in_force) {
		bool stays = partition->origin == PARTITION_IMPLIED ||
			     (partition->origin == PARTITION_ADOPTED && !listed->items &&
			      !partition_by_pkey(&state.commanded, partition->pkey));

		for (size_t i = 0; stays && i < state.deleted.count; i++)
			stays = state.deleted.items[i] != partition->pkey;
		if (stays)
			POLICY_LIST_PUSH(&known, arena, *partition);
	}
	return known;
}

struct edit *edit_begin(struct change *change)
{
	struct edit *edit = change->own;

	edit->known =
		partitions_known(change->state, change->draft, &edit->isolated, &change->arena);
	return edit;
}

bool edit_finds_default_open(const struct change *change)
{
	return !((const struct edit *)change->own)->isolated &&
	       partitions_leave_default_open(&deciding_policy(change)->partitions);
}

bool edit_is_allowed(struct change *change, const struct partition_policy *partition)
{
	const struct key_policy *keys = &change->manager->policy->keys;
	bool is_open = edit_finds_default_open(change),
	     lacks_keys = !keys->m_key.value || key_is_well_known(keys->sm_key.value) ||
			  key_is_well_known(keys->sa_key.value);

	if (change->caller == CALLER_TENANTS && partition &&
	    partition->origin != PARTITION_BY_COMMAND)
		return REFUSE_AS(change, "forbidden",
				 "partition \"%s\" (0x%04x) was not made by command, so the role "
				 "`tenants` cannot change it",
				 partition->name, partition->pkey);
	return !caller_is_remote(change->caller) || (!is_open && !lacks_keys) ||
	       REFUSE(change,
		      "tenants would not be kept apart, so the API changes none until an operator "
		      "has %s%s%s",
		      is_open ? "limited the default partition, with `ibfm partitions isolate`"
			      : "",
		      is_open && lacks_keys ? ", and has " : "",
		      lacks_keys
			      ? "set the M_Key, the SM_Key and the SA key, with `ibfm keys init` "
				"and `ibfm reload`"
			      : "");
}

void edit_concern(struct edit *edit, uint64_t guid)
{
	VEC_PUSH(&edit->guids, guid);
	VEC_PUSH(&edit->memberships, edit->membership);
}

static unsigned membership_for(const struct edit *edit, const uint64_t *guid)
{
	return edit->memberships.items[guid - edit->guids.items];
}

void edit_take(struct change *change, const struct partition_policy *partition, bool exists)
{
	struct edit *edit = change->own;

	edit->partition = *partition;
	edit->partition.name = arena_strdup(&change->arena, partition->name);
	edit->exists = exists;
}

/* NULL if it is not plugged in. It then gets its keys before it is made Active. */
static const struct port *live_port(const struct manager *manager, uint64_t guid)
{
	const struct fabric *live = sm_fabric(manager->sm);
	uint32_t index = fabric_find_end_port(live, guid);

	if (index == NO_INDEX || !sm_node_present(manager->sm, fabric_port(live, index)->node))
		return NULL;
	return port_is_endpoint(live, fabric_port(live, index)) ? fabric_port(live, index) : NULL;
}

/* Whether the plan keeps the edit's key from one of its ports. *why then says so. */
static bool key_is_withheld(struct change *change, struct error *why)
{
	const struct edit *edit = change->own;

	VEC_FOREACH (withheld, &change->manager->plan->partitions->withheld)
		VEC_FOREACH (guid, &edit->guids)
			if (membership_for(edit, guid) && *guid == withheld->guid &&
			    same_partition(withheld->key, edit->partition.pkey)) {
				error_set(why,
					  "%s does not get the key, which a manager that is away "
					  "seems to have revoked; start that manager, or see `ibfm "
					  "conflicts settle --help`",
					  member_label(change, *guid).text);
				return true;
			}
	return false;
}

/* A repeat needs no plan, though it may have to wait for the first. */
void edit_describe(struct change *change, bool changed, const char *verb)
{
	const struct edit *edit = change->own;
	uint16_t pkey = edit->partition.pkey;
	json_t *absent = json_array();
	struct error why;

	if (key_is_withheld(change, &why))
		change_warn(change, "%s", why.text);
	VEC_FOREACH (guid, &edit->guids)
		if (!live_port(change->manager, *guid))
			json_array_append_new(absent, json_guid(*guid));
	if (edit->membership && json_array_size(absent))
		change_warn(change, "%zu of the ports are absent, and get the key when they come",
			    json_array_size(absent));
	change_report(change,
		      json_pack("{so so? sb si so}", "name", json_text(edit->partition.name),
				"pkey", pkey ? json_sprintf("0x%04x", pkey) : NULL, "changed",
				changed, "ports", (int)edit->guids.count, "absent", absent));
	change->needs_plan = changed;
	if (changed)
		change_announce(change, (struct event){ LOG_LEVEL_INFO, "partition" },
				"partition %s (0x%04x): %s", edit->partition.name, pkey, verb);
}

/* A plan may lack the change: it may be an earlier one, or the port's table may be too small. */
static bool plan_follows(const struct edit *edit, const struct fabric *planned,
			 const struct port *live, unsigned wanted)
{
	uint32_t index = fabric_find_end_port(planned, live->guid);

	if (index == NO_INDEX)
		return !wanted && live->state != PORT_ACTIVE;

	unsigned given =
		port_membership_type(planned, fabric_port(planned, index), edit->partition.pkey);
	if (wanted)
		return given >= wanted;
	/* The P_Key of a deleted partition may be the rules' by now. */
	return !given || !edit->exists || edit->partition.pkey == PKEY_DEFAULT;
}

enum change_verdict confirm_all_keys(struct change *change, uint64_t guid)
{
	VEC_FOREACH (fault, &change->manager->plan->partitions->faults)
		if (fault->guid == guid)
			return FAILED(change, "the change stays stored, but there is a fault: %s",
				      fault->text);
	return CHANGE_CONFIRMED;
}

static bool plan_has_partition(const struct plan *plan, const struct partition_policy *partition)
{
	const struct partition_policy *found =
		partition_by_pkey(&plan->partitions->in_force, partition->pkey);

	return found && !strcasecmp(found->name, partition->name);
}

enum change_verdict edit_confirm(struct change *change)
{
	const struct edit *edit = change->own;
	const struct manager *manager = change->manager;
	struct error why;

	if (manager_progress(manager)->applied < change->number ||
	    (!edit->by_key && edit->exists != plan_has_partition(manager->plan, &edit->partition)))
		return PENDING(change, "the fabric is still being brought to the change");
	VEC_FOREACH (guid, &edit->guids)
		if (membership_for(edit, guid) && confirm_all_keys(change, *guid) == CHANGE_FAILED)
			return CHANGE_FAILED;
	if (key_is_withheld(change, &why))
		return FAILED(change, "the change stays stored, but %s", why.text);

	enum change_verdict verdict = confirm_ports(change, edit->guids.items, edit->guids.count);
	VEC_FOREACH (guid, &edit->guids) {
		const struct port *port = live_port(manager, *guid);

		if (verdict == CHANGE_CONFIRMED && port &&
		    !plan_follows(edit, manager->plan->subnet->fabric, port,
				  membership_for(edit, guid)))
			return PENDING(change, "%s is still behind",
				       port_label(sm_fabric(manager->sm), port).text);
	}
	return verdict;
}

void edit_end(struct change *change)
{
	struct edit *edit = change->own;

	VEC_FREE(&edit->guids);
	VEC_FREE(&edit->memberships);
}
