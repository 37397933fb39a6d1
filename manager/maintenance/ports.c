/* Disabling, enabling and resetting ports. A port is drained before it is taken down, so that no
 * packet is lost on the way. */
#include "manager/maintenance/damping.h"
#include "manager/maintenance/drains.h"

static bool is_switch(const struct fabric *fabric, struct spot spot)
{
	uint32_t node = fabric_find_node(fabric, spot.guid);

	return node != NO_INDEX && fabric_node(fabric, node)->type == NODE_SWITCH;
}

/* Whether the manager would still get to this end of a cable without that cable. What was disabled
 * a moment ago is still in the published fabric, so the records count too. */
static bool stays_in_reach(const struct maintenance *maintenance, struct spot spot)
{
	const struct fabric *published = maintenance->manager->published->fabric;
	uint32_t port = fabric_find_port(published, spot.guid, spot.port);

	if (port == NO_INDEX || !is_switch(published, spot))
		return false;

	struct fabric *fabric = fabric_clone(published);
	VEC_FOREACH (each, &fabric->ports)
		each->avoid = 0;
	drain_mark_recorded(maintenance, DISABLED, fabric);
	spot_avoid(fabric, spot, AVOID_DRAINED);

	bool in_reach = reached_without_drains(fabric, fabric->manager_port, port);
	fabric_destroy(fabric);
	return in_reach;
}

static bool can_be_commanded(const struct maintenance *maintenance, struct spot spot)
{
	const struct sm *sm = maintenance->manager->sm;
	const struct fabric *live = sm_fabric(sm);

	return is_switch(live, spot) && fabric_find_port(live, spot.guid, spot.port) != NO_INDEX &&
	       sm_node_present(sm, fabric_find_node(live, spot.guid));
}

/* A command for a cable goes to an end that is a switch's and, if possible, that stays in reach:
 * nothing could enable any other again. */
static struct spot end_to_command(const struct maintenance *maintenance, struct spot spot)
{
	const struct fabric *live = sm_fabric(maintenance->manager->sm);
	struct spot peer = spot_peer(live, spot);

	if (drain_find_record(maintenance, DISABLED, &spot) || !peer.guid ||
	    stays_in_reach(maintenance, spot))
		return spot;
	return !is_switch(live, spot) || stays_in_reach(maintenance, peer) ? peer : spot;
}

static struct operation *begin_at_port(struct maintenance *maintenance, struct command_call *call)
{
	struct spot spot;

	if (!drain_read_place(maintenance, call, &spot))
		return NULL;
	if (spot.port)
		return drain_begin(maintenance, call, end_to_command(maintenance, spot));
	command_fail(call, COMMAND_MISUSED, "give a port, as in %s:1",
		     json_get_text(call->arguments, "place"));
	return NULL;
}

/* This check and the next two fail the operation if they return false. */
static bool is_in_reach(struct operation *operation)
{
	if (can_be_commanded(operation->maintenance, operation->spot))
		return true;
	operation_fail(operation, "%s is not at a switch that can be reached",
		       drain_place(operation));
	return false;
}

static bool could_be_enabled_again(struct operation *operation)
{
	if (stays_in_reach(operation->maintenance, operation->spot))
		return true;
	operation_fail(
		operation,
		"nothing could enable %s again: it is the manager's own link, or lies behind "
		"a disabled one",
		drain_place(operation));
	return false;
}

/* Another link may have failed while the routes were moving, and left them no other way. */
static bool is_free_of_routes(struct operation *operation)
{
	if (!drain_count_routes(operation) || json_get_flag(operation->call->arguments, "force"))
		return true;
	operation_fail(operation,
		       "some routes cannot be moved off %s, since %s, so it stays up; see `ibfm "
		       "status`, or add --force",
		       drain_place(operation), drain_hindrance(operation));
	return false;
}

static void port_answered(void *context, const struct mad_result *result)
{
	struct operation *operation = context;

	if (result->outcome == MAD_ANSWERED)
		operation_succeed(operation);
	else if (result->outcome == MAD_REFUSED)
		operation_fail(operation, "%s refuses, with status 0x%x", drain_place(operation),
			       result->status);
	else
		operation_fail(operation, "%s does not answer; `ibfm links` shows its state",
			       drain_place(operation));
}

/* Links go down one at a time, since the Set for one may have to cross another. Returns whether the
 * operation has been put off until the next plan. */
static bool waits_its_turn(struct operation *operation, void (*then)(struct operation *))
{
	VEC_FOREACH (other, &operation->maintenance->operations)
		if (*other != operation && (*other)->drains_spot && !(*other)->when_up) {
			operation_await_plan(operation, then);
			return true;
		}
	return false;
}

/* Other ports may have been disabled while the routes were moving, so the end is chosen anew. */
static void disable_now(struct operation *operation)
{
	if (waits_its_turn(operation, disable_now))
		return;
	drain_set_spot(operation, end_to_command(operation->maintenance, operation->spot));
	if (!is_in_reach(operation) || !could_be_enabled_again(operation) ||
	    !is_free_of_routes(operation))
		return;
	drain_add_record(operation, DISABLED);
	drain_announce(operation, "port-disabled", "is disabled");
	sm_command_port(operation->maintenance->manager->sm, operation->spot.guid,
			operation->spot.port, PORT_COMMAND_DISABLE, port_answered, operation);
}

void port_disable_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (operation && is_in_reach(operation) && could_be_enabled_again(operation) &&
	    drain_spares_hosts(operation)) {
		operation->drains_spot = true;
		operation_await_plan(operation, disable_now);
	}
}

static void forget_disabled(struct operation *operation)
{
	struct manager *manager = operation->maintenance->manager;

	records_delete(manager->records, DISABLED, spot_key(operation->spot).text);
	damping_forgive(manager, operation->spot);
}

/* It counts as disabled until it has answered, so that it cannot be forgotten in that state. */
static void port_enabled(void *context, const struct mad_result *result)
{
	if (result->outcome == MAD_ANSWERED) {
		forget_disabled(context);
		drain_announce(context, "port-enabled", "is enabled");
	}
	port_answered(context, result);
}

/* As when a switch returns with fewer ports. */
static bool has_vanished(const struct fabric *live, struct spot spot)
{
	return fabric_find_node(live, spot.guid) != NO_INDEX &&
	       (!is_switch(live, spot) || fabric_find_port(live, spot.guid, spot.port) == NO_INDEX);
}

/* For a disabled port that no command gets to. */
static void give_up_port(struct operation *operation)
{
	const char *place = drain_place(operation);

	if (has_vanished(sm_fabric(operation->maintenance->manager->sm), operation->spot)) {
		operation_warn(operation, "%s is no port of a switch any more, and is forgotten",
			       place);
	} else if (json_get_flag(operation->call->arguments, "force")) {
		operation_warn(operation,
			       "%s is only forgotten: it stays down until its switch restarts, or "
			       "it is enabled once that is in reach",
			       place);
	} else {
		operation_fail(operation,
			       "%s is not at a switch that can be reached; enable the link that "
			       "leads there first, or add --force to forget this port",
			       place);
		return;
	}
	forget_disabled(operation);
	operation_succeed(operation);
}

void port_enable_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (!operation)
		return;

	struct manager *manager = operation->maintenance->manager;
	struct spot spot = operation->spot;
	bool disabled = drain_find_record(state, DISABLED, &spot);

	if (disabled && !can_be_commanded(state, spot)) {
		give_up_port(operation);
		return;
	}
	if (!is_in_reach(operation))
		return;
	/* To a link that is up, the Set would be a reset. One that was just disabled may still look
	 * up. */
	if (!disabled && spot_peer(sm_fabric(manager->sm), spot).guid) {
		damping_forgive(manager, spot);
		drain_announce(operation, "port-enabled", "is enabled");
		operation_await_plan(operation, operation_succeed);
	} else {
		sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_ENABLE,
				port_enabled, operation);
	}
}

/* The Set goes to an end whose answer need not cross the cable. The manager's own has none. */
static void reset_now(struct operation *operation)
{
	struct manager *manager = operation->maintenance->manager;
	struct spot end = operation->spot, peer = spot_peer(sm_fabric(manager->sm), end);
	bool crosses = sm_is_reached_through(manager->sm, end.guid, end.port);

	if (waits_its_turn(operation, reset_now) || !is_free_of_routes(operation))
		return;
	damping_forgive(manager, end);
	drain_announce(operation, "port-reset", "is reset");
	if (crosses && !can_be_commanded(operation->maintenance, peer)) {
		sm_command_port(manager->sm, end.guid, end.port, PORT_COMMAND_RESET, NULL, NULL);
		operation_warn(operation,
			       "that is the manager's own link, so no answer confirms it");
		operation_succeed(operation);
		return;
	}
	end = crosses ? peer : end;
	sm_command_port(manager->sm, end.guid, end.port, PORT_COMMAND_RESET, port_answered,
			operation);
}

void port_reset_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (!operation)
		return;

	struct spot spot = operation->spot;
	if (drain_find_record(state, DISABLED, &spot)) {
		operation_fail(operation, "%s is disabled; `ibfm port enable` lets it come up",
			       drain_place(operation));
	} else if (is_in_reach(operation) && drain_spares_hosts(operation)) {
		operation->drains_spot = true;
		operation_await_plan(operation, reset_now);
	}
}

static bool is_being_changed(const struct maintenance *maintenance, struct spot spot)
{
	VEC_FOREACH (operation, &maintenance->operations)
		if (spot_equals((*operation)->spot, spot))
			return true;
	return false;
}

/* The end that was disabled may by now have no other way to the manager. */
static void disable_again(struct maintenance *maintenance, struct spot spot, json_t *record)
{
	struct manager *manager = maintenance->manager;
	struct spot peer = spot_peer(manager->published->fabric, spot);

	if (!stays_in_reach(maintenance, spot)) {
		if (!stays_in_reach(maintenance, peer))
			return;
		json_object_set_new(record, "peer", json_string(spot_key(spot).text));
		records_put_json(manager->records, DISABLED, spot_key(peer).text,
				 json_incref(record));
		records_delete(manager->records, DISABLED, spot_key(spot).text);
		spot = peer;
	}
	sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_DISABLE, NULL, NULL);
}

/* Not one that was disabled a moment ago, and is still in the published fabric. */
static bool has_come_up(const struct manager *manager, struct spot spot)
{
	return spot_peer(manager->published->fabric, spot).guid &&
	       spot_peer(sm_fabric(manager->sm), spot).guid;
}

void disabled_ports_enforce(struct maintenance *maintenance)
{
	struct manager *manager = maintenance->manager;
	json_t *records = maintenance_records(maintenance, DISABLED), *value;
	struct spot spot;
	const char *key;

	json_object_foreach (records, key, value)
		if (spot_parse(key, &spot) && has_come_up(manager, spot) &&
		    (json_get_flag(value, "forced") || !drain_routes_over(manager, spot)) &&
		    !is_being_changed(maintenance, spot))
			disable_again(maintenance, spot, value);
	json_decref(records);
}
