/* `partitions create`, `delete`, `add` and `remove`. Each can be repeated, and is confirmed when
 * the ports that it concerns, and the switch ports before them, are seen to hold it. */
#include "plan/changes.h"
#include "conf/sections.h"
#include "manager/commands/behind.h"
#include "manager/partitions/member_request.h"
#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"

struct edit {
	struct partition_policy partition;
	bool exists;		       /* afterwards */
	struct member_request request; /* its GUIDs are the ports concerned, whatever the command */
};

static const struct policy *deciding_policy(const struct change *change)
{
	return rules_policy(&((struct partitions *)change->state)->rules);
}

/* Every partition there is, by the records, which are ahead of the plan. */
static partition_list known_partitions(struct change *change)
{
	const partition_list *listed = &deciding_policy(change)->partitions;
	SCRATCH VEC(struct partition_policy) all = { 0 };
	struct partition_state state;
	partition_list list;

	partition_state_load_commands(&state, change->draft, listed, &change->arena);
	VEC_FOREACH (partition, listed)
		VEC_PUSH(&all, *partition);
	VEC_FOREACH (partition, &state.commanded) {
		partition->origin = PARTITION_BY_COMMAND;
		if (partition->name)
			VEC_PUSH(&all, *partition);
	}
	VEC_FOREACH (partition, &change->manager->plan->partitions->in_force) {
		bool stays = partition->origin == PARTITION_IMPLIED ||
			     (partition->origin == PARTITION_ADOPTED && !listed->items);

		VEC_FOREACH (pkey, &state.deleted)
			stays &= *pkey != partition->pkey;
		if (stays)
			VEC_PUSH(&all, *partition);
	}
	POLICY_LIST_SET(&list, &change->arena, &all);
	return list;
}

static void take_partition(struct change *change, const struct partition_policy *partition,
			   bool exists)
{
	struct edit *edit = change->own;

	edit->partition = *partition;
	edit->partition.name = arena_strdup(&change->arena, partition->name);
	edit->request.pkey = partition->pkey;
	edit->exists = exists;
}

/* NULL if it is not plugged in. It then gets its keys before it is made Active. */
static const struct port *live_port(const struct manager *manager, uint64_t guid)
{
	const struct fabric *live = sm_fabric(manager->sm);
	uint32_t index = fabric_find_end_port(live, guid);

	if (index == NO_INDEX || !sm_node_present(manager->sm, fabric_port(live, index)->node))
		return NULL;
	return port_is_end(live, fabric_port(live, index)) ? fabric_port(live, index) : NULL;
}

/* `verb` is for the log. A repeat needs no plan, though it may have to wait for the first. */
static void describe(struct change *change, bool changed, const char *verb)
{
	const struct edit *edit = change->own;
	uint16_t pkey = edit->partition.pkey;
	json_t *absent = json_array();

	VEC_FOREACH (guid, &edit->request.guids)
		if (!live_port(change->manager, *guid))
			json_array_append_new(absent, json_guid(*guid));
	if (edit->request.membership && json_array_size(absent))
		change_warn(change, "%zu of the ports are absent, and get the key when they come",
			    json_array_size(absent));
	if (edit->request.membership && pkey != PKEY_DEFAULT &&
	    !deciding_policy(change)->partitions.count)
		change_warn(
			change,
			"full members of the default partition still reach each other there; to "
			"isolate them, configure partitions: [{name: default, limited: all}]");
	change_report(change,
		      json_pack("{so so? sb si so}", "name", json_text(edit->partition.name),
				"pkey", pkey ? json_sprintf("0x%04x", pkey) : NULL, "changed",
				changed, "ports", (int)edit->request.guids.count, "absent",
				absent));
	change->needs_plan = changed;
	if (changed)
		change_announce(change, (struct event){ LOG_LEVEL_INFO, "partition" },
				"partition %s (0x%04x): %s", edit->partition.name, pkey, verb);
}

static bool read_new_partition(const json_t *arguments, struct partition_policy *partition,
			       struct error *error)
{
	json_int_t pkey = json_get_integer(arguments, "pkey"),
		   mtu = json_get_integer(arguments, "mtu");

	*partition = partition_policy_defaults();
	partition->name = json_get_text(arguments, "name");
	partition->pkey = pkey & PKEY_DEFAULT;
	partition->index0 = json_get_flag(arguments, "index0");
	partition->ipoib.enabled = json_get_flag(arguments, "ipoib") || mtu;
	if (json_object_get(arguments, "pkey") && (pkey > UINT16_MAX || !partition->pkey))
		return FAIL(error, "give a P_Key from 0x1 to 0x7ffe");
	if (json_object_get(arguments, "mtu") &&
	    !(partition->ipoib.broadcast.mtu = mtu_from_bytes(mtu)))
		return FAIL(error, "give an MTU of 256, 512, 1024, 2048 or 4096");
	return conf_check_name(partition->name, error);
}

static bool same_settings(const struct partition_policy *a, const struct partition_policy *b)
{
	return (!b->pkey || a->pkey == b->pkey) && a->index0 == b->index0 &&
	       a->ipoib.enabled == b->ipoib.enabled &&
	       a->ipoib.broadcast.mtu == b->ipoib.broadcast.mtu;
}

static bool check_create(struct change *change)
{
	partition_list known = known_partitions(change);
	struct partition_policy wanted;

	change->misused = !read_new_partition(change->arguments, &wanted, &change->error);
	if (change->misused)
		return false;

	const struct partition_policy *named = partition_by_name(&known, wanted.name);
	const struct partition_policy *keyed = partition_by_pkey(&known, wanted.pkey);
	if (named && !same_settings(named, &wanted))
		return REFUSE(change,
			      "partition \"%s\" exists with P_Key 0x%04x and other settings; "
			      "repeat those, or delete it first",
			      named->name, named->pkey);
	if (!named && keyed)
		return REFUSE(
			change,
			"P_Key 0x%04x belongs to partition \"%s\"; choose another, or give none",
			keyed->pkey, keyed->name);
	if (!named && known.count >= MAX_PARTITIONS)
		return REFUSE(change, "there are %d partitions, which is the limit",
			      MAX_PARTITIONS);
	while (!named && (!wanted.pkey || partition_by_pkey(&known, wanted.pkey)))
		wanted.pkey++;
	take_partition(change, named ? named : &wanted, true);
	if (!named)
		record_partition(change->draft, &wanted);
	describe(change, !named, "created");
	return true;
}

static bool check_delete(struct change *change)
{
	struct edit *edit = change->own;
	const struct fabric *live = sm_fabric(change->manager->sm);
	const char *name = json_get_text(change->arguments, "name");
	partition_list known = known_partitions(change);
	const struct partition_policy
		*found = partition_find(&known, name),
		*going = found ? found
			       : partition_find(&change->manager->plan->partitions->in_force, name);

	if (found && (found->origin == PARTITION_FROM_FILE || found->origin == PARTITION_IMPLIED))
		return REFUSE(change,
			      "partition \"%s\" is the configuration's; change the file and reload",
			      found->name);
	if (found)
		record_partition_deleted(change->draft, found->pkey);
	take_partition(change, going ? going : &(struct partition_policy){ .name = name }, false);
	VEC_FOREACH (port, &live->ports)
		if (port_is_end(live, port) && port_membership(live, port, edit->partition.pkey))
			VEC_PUSH(&edit->request.guids, port->guid);
	describe(change, found, "deleted");
	return true;
}

static bool check_members(struct change *change)
{
	struct edit *edit = change->own;
	const char *name = json_get_text(change->arguments, "name");
	partition_list known = known_partitions(change);
	const struct partition_policy *found = partition_find(&known, name);

	if (!found)
		return REFUSE(change,
			      "there is no partition \"%s\"; `ibfm partitions create` makes one",
			      name);
	if (found->origin != PARTITION_BY_COMMAND && !deciding_policy(change)->partitions.items)
		return REFUSE(change,
			      "partition \"%s\" is kept as it was found on the fabric; to change "
			      "its members, list it in the configuration",
			      found->name);
	take_partition(change, found, true);
	return member_request_read(change, deciding_policy(change), &edit->request.hosts);
}

static bool check_add(struct change *change)
{
	struct member_request *request = &((struct edit *)change->own)->request;

	request->membership = MEMBER_FULL;
	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		if (!strcasecmp(json_get_text(change->arguments, "membership"),
				membership_name(membership)))
			request->membership = membership;
	return check_members(change);
}

static void adjust_members(struct change *change, struct plan_input *input)
{
	const struct member_request *request = &((struct edit *)change->own)->request;
	struct partition_state *state = (struct partition_state *)input->partitions;

	state->lenient = !request->membership || change->manager->plan->partitions->too_small;
	member_request_try(request, state, input);
}

static void examine_members(struct change *change, const struct plan_input *input,
			    const struct plan *plan)
{
	member_request_resolve(&((struct edit *)change->own)->request, input, plan);
}

static bool judge_members(struct change *change, const struct plan *plan)
{
	struct edit *edit = change->own;
	const struct member_request *request = &edit->request;
	bool changed = false;

	if (request->obstacle.text[0])
		return REFUSE(change, "nothing was changed: %s", request->obstacle.text);
	VEC_FOREACH (binding, &plan->partitions->names.changes)
		if (binding->bound)
			records_write(change->draft, &names_section, binding);
	VEC_FOREACH (guid, &request->former_guids)
		changed |= record_member(change->draft, &edit->partition, *guid, 0);
	VEC_FOREACH (guid, &request->guids)
		changed |=
			record_member(change->draft, &edit->partition, *guid, request->membership);
	describe(change, changed,
		 arena_printf(&change->arena, "%zu ports %s", request->guids.count,
			      request->membership ? "added" : "removed"));
	return true;
}

/* A plan may lack the change: it may be an earlier one, or the port's table may be too small. */
static bool plan_follows(const struct edit *edit, const struct fabric *planned,
			 const struct port *live)
{
	uint32_t index = fabric_find_end_port(planned, live->guid);
	unsigned wanted = edit->request.membership;

	if (index == NO_INDEX)
		return !wanted && live->state != PORT_ACTIVE;

	unsigned given =
		port_membership_type(planned, fabric_port(planned, index), edit->partition.pkey);
	return wanted ? given >= wanted : !given || edit->partition.pkey == PKEY_DEFAULT;
}

static enum change_verdict confirm(struct change *change)
{
	const struct edit *edit = change->own;
	const struct manager *manager = change->manager;

	if (edit->exists !=
	    !!partition_by_pkey(&manager->plan->partitions->in_force, edit->partition.pkey))
		return PENDING(change, "the fabric is still being brought to the change");
	VEC_FOREACH (guid, &edit->request.guids) {
		const struct port *port = live_port(manager, *guid);

		if (port && !plan_follows(edit, manager->plan->subnet->fabric, port))
			return PENDING(change, "%s is still behind",
				       port_label(sm_fabric(manager->sm), port).text);
	}
	return confirm_ports(change, edit->request.guids.items, edit->request.guids.count);
}

static void end(struct change *change)
{
	member_request_free(&((struct edit *)change->own)->request);
}

const struct change_type create_partition_change = { sizeof(struct edit), .check = check_create,
						     .confirm = confirm };
const struct change_type delete_partition_change = { sizeof(struct edit), .check = check_delete,
						     .confirm = confirm, .end = end };
const struct change_type add_members_change = { sizeof(struct edit),
						.check = check_add,
						.adjust = adjust_members,
						.examine = examine_members,
						.judge = judge_members,
						.confirm = confirm,
						.end = end };
const struct change_type remove_members_change = { sizeof(struct edit),
						   .check = check_members,
						   .adjust = adjust_members,
						   .examine = examine_members,
						   .judge = judge_members,
						   .confirm = confirm,
						   .end = end };
