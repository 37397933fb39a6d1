/* Commands that change partitions. Each is checked, then recorded, then made durable, and only then
 * answered; with "wait", only when the ports themselves are seen to hold it. One is checked at a
 * time, so that each sees what the one before it did. */
#include "conf/sections.h"
#include "manager/member_request.h"
#include "manager/partition_records.h"
#include "manager/partitions_feature.h"
#include "plan/changes.h"

#define POLL_INTERVAL (20 * MILLISECONDS)
enum { DEFAULT_WAIT_SECONDS = 30, MAX_WAIT_SECONDS = 3600 };

enum edit_phase { QUEUED, CHECKING, STORING, WAITING };

struct edit {
	TAILQ_ENTRY(edit) link;
	struct partitions *partitions;
	struct command_call *call;
	void (*check)(struct edit *edit);
	enum edit_phase phase;
	struct timer timer;
	usec_t deadline;
	struct trial trial;
	struct arena arena;

	struct partition_policy partition;
	bool exists, changed;
	unsigned membership; /* that the ports are to have; 0 to leave */
	struct member_request request;
	VEC(uint64_t) guids; /* of the ports concerned */
	uint64_t times_up;   /* of the manager, when the change was recorded */
};

static void start_next(struct partitions *partitions)
{
	struct edit *edit;

	TAILQ_FOREACH (edit, &partitions->edits, link)
		if (edit->phase <= CHECKING) {
			if (edit->phase == QUEUED && !partitions->manager->stopped)
				timer_start(&edit->timer, 0);
			return;
		}
}

/* The call has been answered. */
static void end(struct edit *edit)
{
	struct partitions *partitions = edit->partitions;

	TAILQ_REMOVE(&partitions->edits, edit, link);
	timer_stop(&edit->timer);
	VEC_FREE(&edit->guids);
	member_request_free(&edit->request);
	arena_free(&edit->arena);
	free(edit);
	start_next(partitions);
}

#define REFUSE(edit, ...) (command_fail((edit)->call, COMMAND_REFUSED, __VA_ARGS__), end(edit))

/* NULL if it is not plugged in. It then gets its keys before it is made Active. */
static const struct port *live_port(const struct manager *manager, uint64_t guid)
{
	const struct fabric *live = sm_fabric(manager->sm);
	uint32_t index = fabric_find_end_port(live, guid);

	if (index == NO_INDEX || !sm_node_present(manager->sm, fabric_port(live, index)->node))
		return NULL;
	return port_is_end(live, fabric_port(live, index)) ? fabric_port(live, index) : NULL;
}

static void succeed(struct edit *edit)
{
	json_t *absent = json_array(), *warnings = json_array();
	const struct manager *manager = edit->partitions->manager;

	VEC_FOREACH (guid, &edit->guids)
		if (!live_port(manager, *guid))
			json_array_append_new(absent, json_guid(*guid));
	if (edit->membership && json_array_size(absent))
		json_array_append_new(
			warnings,
			json_sprintf("%zu of the ports are absent, and get the key when they come",
				     json_array_size(absent)));
	if (edit->membership && edit->partition.pkey != PKEY_DEFAULT &&
	    !rules_policy(&edit->partitions->rules)->partitions.count)
		json_array_append_new(
			warnings, json_string("full members of the default partition still reach "
					      "each other there; to isolate them, configure "
					      "partitions: [{name: default, limited: all}]"));
	command_reply(edit->call,
		      json_pack("{so so sb si so so}", "name", json_text(edit->partition.name),
				"pkey",
				edit->partition.pkey ? json_sprintf("0x%04x", edit->partition.pkey)
						     : json_null(),
				"changed", edit->changed, "ports", (int)edit->guids.count, "absent",
				absent, "warnings", warnings));
	end(edit);
}

static bool holds_edit(const struct edit *edit, const struct fabric *fabric,
		       const struct port *port)
{
	unsigned standing = port_standing(fabric, port, edit->partition.pkey);

	return edit->membership ? standing >= edit->membership
				: !standing || edit->partition.pkey == PKEY_DEFAULT;
}

/* Whether the port, the switch port before it and the SA all go by the edit. */
static bool enforces(const struct edit *edit, const struct port *port)
{
	const struct manager *manager = edit->partitions->manager;
	const struct fabric *live = sm_fabric(manager->sm),
			    *planned = manager->plan->subnet->fabric;
	uint32_t index = fabric_find_end_port(planned, port->guid);

	if (index == NO_INDEX)
		return !edit->membership && port->state != PORT_ACTIVE;

	const struct port *wanted = fabric_port(planned, index), *gate = port_peer(live, port);
	unsigned standing = port_standing(planned, wanted, edit->partition.pkey);
	if (!holds_edit(edit, planned, wanted) ||
	    port_standing(live, port, edit->partition.pkey) != standing)
		return false;
	if (!gate || wanted->peer == NO_INDEX || !port_peer(planned, wanted)->enforce_partitions)
		return true;
	return gate->enforce_partitions &&
	       port_standing(live, gate, edit->partition.pkey) == standing;
}

static void await_ports(struct edit *edit)
{
	struct manager *manager = edit->partitions->manager;
	const struct port *behind = NULL;

	if (!manager->plan) {
		REFUSE(edit, "the change is stored, but this manager is no longer the master; ask "
			     "the new one");
		return;
	}
	for (size_t i = 0; !behind && i < edit->guids.count; i++) {
		const struct port *port = live_port(manager, edit->guids.items[i]);

		behind = port && !enforces(edit, port) ? port : NULL;
	}

	bool listed = partition_by_pkey(&manager->plan->partitions->in_force, edit->partition.pkey);
	bool current = manager->times_up > edit->times_up || !edit->changed;
	if (!behind && listed == edit->exists && current)
		succeed(edit);
	else if (clock_now(manager->clock) < edit->deadline)
		timer_start(&edit->timer, POLL_INTERVAL);
	else
		REFUSE(edit,
		       "the change is stored, but %s does not enforce it yet; see `ibfm status`",
		       behind ? port_label(sm_fabric(manager->sm), behind).text : "the fabric");
}

static void stored(void *context, bool durable)
{
	struct edit *edit = context;

	if (!durable) {
		REFUSE(edit,
		       "the change is in force, but could not be stored and would not outlast a "
		       "restart; check the state directory, and repeat the command");
	} else if (!json_get_flag(edit->call->arguments, "wait")) {
		succeed(edit);
	} else if (edit->partitions->manager->stopped) {
		REFUSE(edit, "the change is stored, but the daemon is stopping");
	} else {
		edit->phase = WAITING;
		timer_start(&edit->timer, 0);
	}
}

static void commit(struct edit *edit, const char *verb)
{
	struct manager *manager = edit->partitions->manager;

	edit->phase = STORING;
	edit->times_up = manager->times_up;
	if (edit->changed) {
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_INFO, "partition", .user = edit->call->user },
			   "partition %s (0x%04x): %s", edit->partition.name, edit->partition.pkey,
			   verb);
		manager_replan(manager);
	}
	start_next(edit->partitions);
	records_sync(manager->records, stored, edit);
}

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
		end(edit);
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
		commit(edit, "created");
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
	commit(edit, "deleted");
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
	commit(edit, arena_printf(&edit->arena, "%zu ports %s", edit->guids.count,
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
		end(edit);
	} else {
		adopt(edit, found);
		edit->request.pkey = found->pkey;
		edit->request.membership = edit->membership;
		edit->trial = (struct trial){ adjust_members, examine_members, members_tried };
		manager_try_plan(edit->partitions->manager, &edit->trial);
	}
}

static void advance(void *context)
{
	struct edit *edit = context;

	if (edit->phase == WAITING) {
		await_ports(edit);
	} else if (partitions_can_change(edit->partitions, edit->call)) {
		edit->phase = CHECKING;
		edit->check(edit);
	} else {
		end(edit);
	}
}

static void enqueue(struct partitions *partitions, struct command_call *call,
		    void (*check)(struct edit *edit), unsigned membership)
{
	struct edit *edit = NEW(struct edit);
	json_int_t seconds = json_get_integer(call->arguments, "timeout");

	*edit = (struct edit){
		.partitions = partitions, .call = call, .check = check, .membership = membership
	};
	edit->deadline =
		clock_now(partitions->manager->clock) +
		(seconds > 0 ? MIN(seconds, MAX_WAIT_SECONDS) : DEFAULT_WAIT_SECONDS) * SECONDS;
	timer_init(&edit->timer, partitions->manager->clock, advance, edit);
	TAILQ_INSERT_TAIL(&partitions->edits, edit, link);
	start_next(partitions);
}

void command_create_partition(void *state, struct command_call *call)
{
	enqueue(state, call, check_create, 0);
}

void command_delete_partition(void *state, struct command_call *call)
{
	enqueue(state, call, check_delete, 0);
}

void command_add_members(void *state, struct command_call *call)
{
	const char *word = json_get_text(call->arguments, "membership");

	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		if (!strcasecmp(*word ? word : "full", membership_name(membership))) {
			enqueue(state, call, check_members, membership);
			return;
		}
	command_fail(call, COMMAND_MISUSED, "a membership is full, limited or both, not \"%s\"",
		     word);
}

void command_remove_members(void *state, struct command_call *call)
{
	enqueue(state, call, check_members, 0);
}

void partition_edits_stop(struct partitions *partitions)
{
	for (struct edit *edit = TAILQ_FIRST(&partitions->edits), *next; edit; edit = next) {
		next = TAILQ_NEXT(edit, link);
		if (edit->phase == QUEUED || edit->phase == WAITING)
			REFUSE(edit, "the daemon is stopping; repeat the command");
	}
}
