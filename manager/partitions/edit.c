#include "manager/partitions/edit.h"

#include "plan/changes.h"

#define POLL_INTERVAL (20 * MILLISECONDS)
enum { DEFAULT_WAIT_SECONDS = 30, MAX_WAIT_SECONDS = 3600 };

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

void edit_end(struct edit *edit)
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
	edit_end(edit);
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

void edit_commit(struct edit *edit, const char *verb)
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

static void advance(void *context)
{
	struct edit *edit = context;

	if (edit->phase == WAITING) {
		await_ports(edit);
	} else if (partitions_can_change(edit->partitions, edit->call)) {
		edit->phase = CHECKING;
		edit->check(edit);
	} else {
		edit_end(edit);
	}
}

void edit_enqueue(struct partitions *partitions, struct command_call *call,
		  void (*check)(struct edit *edit), unsigned membership)
{
	json_int_t seconds = json_object_get(call->arguments, "timeout")
				     ? json_get_integer(call->arguments, "timeout")
				     : DEFAULT_WAIT_SECONDS;

	if (seconds < 1 || seconds > MAX_WAIT_SECONDS) {
		command_fail(call, COMMAND_MISUSED, "--timeout takes 1 to %d seconds",
			     MAX_WAIT_SECONDS);
		return;
	}

	struct edit *edit = NEW(struct edit);
	*edit = (struct edit){
		.partitions = partitions, .call = call, .check = check, .membership = membership
	};
	edit->deadline = clock_now(partitions->manager->clock) + seconds * SECONDS;
	timer_init(&edit->timer, partitions->manager->clock, advance, edit);
	TAILQ_INSERT_TAIL(&partitions->edits, edit, link);
	start_next(partitions);
}

void partition_edits_stop(struct partitions *partitions)
{
	for (struct edit *edit = TAILQ_FIRST(&partitions->edits), *next; edit; edit = next) {
		next = TAILQ_NEXT(edit, link);
		if (edit->phase == QUEUED || edit->phase == WAITING)
			REFUSE(edit, "the daemon is stopping; repeat the command");
	}
}
