/* What `partitions create`, `delete`, `add` and `remove` check and record. */
#include "plan/changes.h"
#include "conf/sections.h"
#include "manager/partitions/edit.h"
#include "manager/partitions/records.h"

/* Every partition there is, by the records, which are ahead of the plan. */
static partition_list known_partitions(struct edit *edit)
{
	struct manager *manager = edit->partitions->manager;
	const partition_list *listed = &rules_policy(&edit->partitions->rules)->partitions;
	VEC(struct partition_policy) all = { 0 };
	struct partition_state state;
	partition_list list;

	partition_state_load(&state, manager->records, listed, &edit->arena);
	VEC_FOREACH (partition, listed)
		VEC_PUSH(&all, *partition);
	VEC_FOREACH (partition, &state.commanded) {
		partition->origin = PARTITION_BY_COMMAND;
		if (partition->name)
			VEC_PUSH(&all, *partition);
	}
	VEC_FOREACH (partition, &manager->plan->partitions->in_force) {
		bool stays = partition->origin == PARTITION_IMPLIED ||
			     (partition->origin == PARTITION_ADOPTED && !listed->items);

		VEC_FOREACH (pkey, &state.deleted)
			stays &= *pkey != partition->pkey;
		if (stays)
			VEC_PUSH(&all, *partition);
	}
	POLICY_LIST_SET(&list, &edit->arena, &all);
	VEC_FREE(&all);
	return list;
}

static void adopt(struct edit *edit, const struct partition_policy *partition)
{
	edit->partition = *partition;
	edit->partition.name = arena_strdup(&edit->arena, partition->name);
	edit->exists = true;
}

static bool read_new_partition(const json_t *arguments, struct partition_policy *partition,
			       struct error *error)
{
	json_int_t pkey = json_get_integer(arguments, "pkey"),
		   mtu = json_get_integer(arguments, "mtu");
	unsigned code = MTU_256;

	*partition = partition_policy_defaults();
	partition->name = json_get_text(arguments, "name");
	partition->pkey = pkey & PKEY_DEFAULT;
	partition->index0 = json_get_flag(arguments, "index0");
	partition->ipoib.enabled = json_get_flag(arguments, "ipoib") || mtu;
	if (json_object_get(arguments, "pkey") &&
	    (pkey > UINT16_MAX || pkey < 0 || !partition->pkey))
		return FAIL(error, "give a P_Key from 0x1 to 0x7ffe");
	while (code <= MTU_4096 && mtu_bytes(code) != mtu)
		code++;
	if (mtu && code > MTU_4096)
		return FAIL(error, "give an MTU of 256, 512, 1024, 2048 or 4096");
	if (mtu)
		partition->ipoib.broadcast.mtu = code;
	return conf_check_name(partition->name, error);
}

static bool same_settings(const struct partition_policy *a, const struct partition_policy *b)
{
	return (!b->pkey || a->pkey == b->pkey) && a->index0 == b->index0 &&
	       a->ipoib.enabled == b->ipoib.enabled &&
	       a->ipoib.broadcast.mtu == b->ipoib.broadcast.mtu;
}

static void check_create(struct edit *edit)
{
	partition_list known = known_partitions(edit);
	struct partition_policy wanted;
	struct error error;

	if (!read_new_partition(edit->call->arguments, &wanted, &error)) {
		command_fail(edit->call, COMMAND_MISUSED, "%s", error.text);
		edit_end(edit);
		return;
	}

	const struct partition_policy *named = partition_by_name(&known, wanted.name);
	const struct partition_policy *keyed = partition_by_pkey(&known, wanted.pkey);
	if (named && !same_settings(named, &wanted)) {
		REFUSE(edit,
		       "partition \"%s\" exists with P_Key 0x%04x and other settings; repeat "
		       "those, or delete it first",
		       named->name, named->pkey);
	} else if (!named && keyed) {
		REFUSE(edit,
		       "P_Key 0x%04x belongs to partition \"%s\"; choose another, or give none",
		       keyed->pkey, keyed->name);
	} else if (!named && known.count >= MAX_PARTITIONS) {
		REFUSE(edit, "there are %d partitions, which is the limit", MAX_PARTITIONS);
	} else {
		while (!named && (!wanted.pkey || partition_by_pkey(&known, wanted.pkey)))
			wanted.pkey++;
		adopt(edit, named ? named : &wanted);
		edit->changed = !named;
		if (!named)
			record_partition(edit->partitions->manager->records, &wanted);
		edit_commit(edit, "created");
	}
}

static void check_delete(struct edit *edit)
{
	struct manager *manager = edit->partitions->manager;
	const struct fabric *live = sm_fabric(manager->sm);
	const char *name = json_get_text(edit->call->arguments, "name");
	partition_list known = known_partitions(edit);
	const struct partition_policy *found = partition_find(&known, name);

	if (found && (found->origin == PARTITION_FROM_FILE || found->origin == PARTITION_IMPLIED)) {
		REFUSE(edit, "partition \"%s\" is the configuration's; change the file and reload",
		       found->name);
		return;
	}
	edit->changed = found;
	if (found)
		record_partition_deleted(manager->records, found->pkey);
	else /* a repeat may still have to wait for the first */
		found = partition_find(&manager->plan->partitions->in_force, name);
	adopt(edit, found ? found : &(struct partition_policy){ .name = name });
	edit->exists = false;
	VEC_FOREACH (port, &live->ports)
		if (port_is_end(live, port) && port_membership(live, port, edit->partition.pkey))
			VEC_PUSH(&edit->guids, port->guid);
	edit_commit(edit, "deleted");
}

static void adjust_members(struct trial *trial, struct plan_input *input)
{
	struct edit *edit = CONTAINER_OF(trial, struct edit, trial);
	struct partition_state *state = partitions_prepare(edit->partitions, input, false);

	state->lenient =
		!edit->membership || edit->partitions->manager->plan->partitions->too_small;
	member_request_try(&edit->request, state, input);
}

static void examine_members(struct trial *trial, const struct plan_input *input,
			    const struct plan *plan)
{
	member_request_resolve(&CONTAINER_OF(trial, struct edit, trial)->request, input, plan);
}

static void members_tried(struct trial *trial, const struct plan *plan, const struct error *error)
{
	struct edit *edit = CONTAINER_OF(trial, struct edit, trial);
	struct manager *manager = edit->partitions->manager;

	if (manager->stopped || manager->role != ROLE_MASTER) {
		REFUSE(edit, "nothing was changed, for this manager is no longer the master");
		return;
	}
	if (!plan || edit->request.obstacle.text[0]) {
		REFUSE(edit, "nothing was changed: %s",
		       plan ? edit->request.obstacle.text : error->text);
		return;
	}
	VEC_FOREACH (binding, &plan->partitions->names.changes)
		if (binding->bound)
			record_binding(manager->records, binding);
	VEC_FOREACH (guid, &edit->request.former_guids)
		edit->changed |= record_member(manager->records, &edit->partition, *guid, 0);
	VEC_FOREACH (guid, &edit->request.guids) {
		edit->changed |=
			record_member(manager->records, &edit->partition, *guid, edit->membership);
		VEC_PUSH(&edit->guids, *guid);
	}
	edit_commit(edit, arena_printf(&edit->arena, "%zu ports %s", edit->guids.count,
				       edit->membership ? "added" : "removed"));
}

static void check_members(struct edit *edit)
{
	const char *name = json_get_text(edit->call->arguments, "name");
	partition_list known = known_partitions(edit);
	const struct partition_policy *found = partition_find(&known, name);
	const struct policy *deciding = rules_policy(&edit->partitions->rules);
	struct error error;

	if (!found) {
		REFUSE(edit, "there is no partition \"%s\"; `ibfm partitions create` makes one",
		       name);
	} else if (found->origin != PARTITION_BY_COMMAND && !deciding->partitions.items) {
		REFUSE(edit,
		       "partition \"%s\" is kept as it was found on the fabric; to change its "
		       "members, list it in the configuration",
		       found->name);
	} else if (!member_request_read(&edit->request,
					json_object_get(edit->call->arguments, "host"), deciding,
					&edit->arena, &error)) {
		command_fail(edit->call, COMMAND_MISUSED, "%s", error.text);
		edit_end(edit);
	} else {
		adopt(edit, found);
		edit->request.pkey = found->pkey;
		edit->request.membership = edit->membership;
		edit->trial = (struct trial){ adjust_members, examine_members, members_tried };
		manager_try_plan(edit->partitions->manager, &edit->trial);
	}
}

void command_create_partition(void *state, struct command_call *call)
{
	edit_enqueue(state, call, check_create, 0);
}

void command_delete_partition(void *state, struct command_call *call)
{
	edit_enqueue(state, call, check_delete, 0);
}

void command_add_members(void *state, struct command_call *call)
{
	const char *word = json_get_text(call->arguments, "membership");

	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		if (!strcasecmp(*word ? word : "full", membership_name(membership))) {
			edit_enqueue(state, call, check_members, membership);
			return;
		}
	command_fail(call, COMMAND_MISUSED, "a membership is full, limited or both, not \"%s\"",
		     word);
}

void command_remove_members(void *state, struct command_call *call)
{
	edit_enqueue(state, call, check_members, 0);
}
