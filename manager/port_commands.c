/* Disabling, enabling and resetting ports. A port is drained before it is taken down, so that no
 * packet is lost on the way. */
#include "manager/damping.h"
#include "manager/drains.h"

static bool is_switch(const struct fabric *fabric, struct spot spot)
{
	uint32_t node = fabric_find_node(fabric, spot.guid);

	return node != NO_INDEX && fabric_node(fabric, node)->type == NODE_SWITCH;
}

/* Whether the manager would still get to this end of a cable without that cable. */
static bool stays_in_reach(const struct maintenance *maintenance, struct spot spot)
{
	struct fabric *fabric = fabric_clone(maintenance->manager->published->fabric);
	uint32_t port = fabric_find_port(fabric, spot.guid, spot.port);

	VEC_FOREACH (each, &fabric->ports)
		each->avoid = 0;
	spot_avoid(fabric, spot, AVOID_DRAINED);

	bool in_reach = port != NO_INDEX && is_switch(fabric, spot) &&
			reached_without_drains(fabric, fabric->manager_port, port);
	fabric_destroy(fabric);
	return in_reach;
}

/* A command for a cable goes to an end that is a switch's and, if possible, that stays in reach:
 * nothing could enable any other again. */
static struct operation *begin_at_port(struct maintenance *maintenance, struct command_call *call)
{
	const struct fabric *live = sm_fabric(maintenance->manager->sm);
	struct spot spot;

	if (!drain_read_place(maintenance, call, &spot))
		return NULL;
	if (!spot.port) {
		command_fail(call, COMMAND_MISUSED, "give a port, as in %s:1",
			     json_get_text(call->arguments, "place"));
		return NULL;
	}

	struct spot peer = spot_peer(live, spot);
	if (!drain_find_record(maintenance, DISABLED, &spot) &&
	    !stays_in_reach(maintenance, spot) &&
	    (!is_switch(live, spot) || stays_in_reach(maintenance, peer)) && peer.guid)
		spot = peer;

	struct operation *operation = drain_begin(maintenance, call, spot);
	if (is_switch(live, spot) && fabric_find_port(live, spot.guid, spot.port) != NO_INDEX &&
	    sm_node_present(maintenance->manager->sm, fabric_find_node(live, spot.guid)))
		return operation;
	operation_fail(operation, "%s is not at a switch that can be reached",
		       drain_place(operation));
	return NULL;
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

static void send_port_command(struct operation *operation, enum port_command command)
{
	sm_command_port(operation->maintenance->manager->sm, operation->spot.guid,
			operation->spot.port, command, port_answered, operation);
}

/* Another link may have failed while the routes were moving, and left them no other way. */
static bool is_free_of_routes(struct operation *operation)
{
	if (!drain_count_routes(operation) || json_get_flag(operation->call->arguments, "force"))
		return true;
	operation_fail(operation,
		       "some routes cannot be moved off %s, so it stays up; see `ibfm status`, or "
		       "add --force",
		       drain_place(operation));
	return false;
}

static void disable_now(struct operation *operation)
{
	if (!is_free_of_routes(operation))
		return;
	drain_add_record(operation, DISABLED);
	drain_announce(operation, "port-disabled", "is disabled");
	send_port_command(operation, PORT_COMMAND_DISABLE);
}

void port_disable_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (!operation)
		return;
	if (!stays_in_reach(state, operation->spot)) {
		operation_fail(operation,
			       "%s is the manager's own link, and nothing could enable it again",
			       drain_place(operation));
	} else if (drain_spares_hosts(operation)) {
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

/* As when a switch returns with fewer ports. Returns whether that has dealt with the call. */
static bool forget_vanished_port(struct maintenance *maintenance, struct command_call *call)
{
	const struct manager *manager = maintenance->manager;
	const struct fabric *live = sm_fabric(manager->sm);
	struct spot spot;

	if (manager->role != ROLE_MASTER ||
	    !spot_parse(json_get_text(call->arguments, "place"), &spot) ||
	    !records_get(manager->records, DISABLED, spot_key(spot).text) ||
	    fabric_find_node(live, spot.guid) == NO_INDEX ||
	    (is_switch(live, spot) && fabric_find_port(live, spot.guid, spot.port) != NO_INDEX))
		return false;

	struct operation *operation = drain_begin(maintenance, call, spot);
	forget_disabled(operation);
	operation_warn(operation, "%s is no port of a switch any more, and is forgotten",
		       drain_place(operation));
	operation_succeed(operation);
	return true;
}

void port_enable_command(void *state, struct command_call *call)
{
	struct operation *operation =
		forget_vanished_port(state, call) ? NULL : begin_at_port(state, call);

	if (!operation)
		return;

	struct manager *manager = operation->maintenance->manager;
	struct spot spot = operation->spot;

	/* To a link that is up, the Set would be a reset. One that was just disabled may still look
	 * up. */
	if (!drain_find_record(state, DISABLED, &spot) &&
	    spot_peer(sm_fabric(manager->sm), spot).guid) {
		damping_forgive(manager, spot);
		drain_announce(operation, "port-enabled", "is enabled");
		operation_await_plan(operation, operation_succeed);
	} else {
		sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_ENABLE,
				port_enabled, operation);
	}
}

static void reset_now(struct operation *operation)
{
	if (!is_free_of_routes(operation))
		return;
	forget_disabled(operation);
	drain_announce(operation, "port-reset", "is reset");
	send_port_command(operation, PORT_COMMAND_RESET);
}

void port_reset_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (operation && drain_spares_hosts(operation)) {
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

void disabled_ports_enforce(struct maintenance *maintenance)
{
	struct manager *manager = maintenance->manager;
	json_t *records = maintenance_records(maintenance, DISABLED), *value;
	struct spot spot;
	const char *key;

	json_object_foreach (records, key, value)
		if (spot_parse(key, &spot) && spot_peer(manager->published->fabric, spot).guid &&
		    (json_get_flag(value, "forced") || !spot_routes(manager->published, spot)) &&
		    !is_being_changed(maintenance, spot) && stays_in_reach(maintenance, spot))
			sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_DISABLE,
					NULL, NULL);
	json_decref(records);
}
