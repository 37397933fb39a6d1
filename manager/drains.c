/* Drains, and disabling, enabling and resetting ports. A port is drained before it is taken down,
 * so that no packet is lost on the way. */
#include "fabric/names.h"
#include "manager/damping.h"
#include "manager/maintenance.h"

/* By spot: {"peer", "user", "reason", "since"}, where the peer is the cable's other end, if any. */
#define DRAINS "drains"
#define DISABLED "disabled-ports"

static const char *const sections[] = { DRAINS, DISABLED };

void drains_apply(const struct maintenance *maintenance, struct fabric *fabric)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		json_t *records = maintenance_records(maintenance, sections[i]), *value;
		struct spot spot;
		const char *key;

		json_object_foreach (records, key, value)
			if (spot_parse(key, &spot))
				spot_avoid(fabric, spot, AVOID_DRAINED);
		json_decref(records);
	}
	VEC_FOREACH (operation, &maintenance->operations)
		if ((*operation)->drains_spot)
			spot_avoid(fabric, (*operation)->spot, AVOID_DRAINED);
}

/* The other end of the spot's cable; of GUID 0 if there is none. */
static struct spot peer_of(const struct fabric *fabric, struct spot spot)
{
	uint32_t port = fabric_find_port(fabric, spot.guid, spot.port);
	const struct port *peer =
		port == NO_INDEX ? NULL : port_peer(fabric, fabric_port(fabric, port));

	return peer ? spot_of(fabric, peer) : (struct spot){ 0 };
}

/* Finds the record about a spot or about the other end of its cable, and moves the spot there. */
static bool find_record(const struct maintenance *maintenance, const char *section,
			struct spot *spot)
{
	json_t *records = maintenance_records(maintenance, section), *value;
	struct spot_key wanted = spot_key(*spot);
	bool found = json_object_get(records, wanted.text);
	const char *key;

	json_object_foreach (records, key, value)
		if (!found && !strcmp(json_get_text(value, "peer"), wanted.text))
			found = spot_parse(key, spot);
	json_decref(records);
	return found;
}

static void add_record(struct operation *operation, const char *section)
{
	struct maintenance *maintenance = operation->maintenance;
	struct spot peer = peer_of(sm_fabric(maintenance->manager->sm), operation->spot);

	maintenance_record(maintenance, operation->call, section, spot_key(operation->spot).text,
			   json_pack("{ss*}", "peer", peer.guid ? spot_key(peer).text : NULL));
}

/* The fabric in force, with the drains that may not have been planned yet. */
static struct fabric *drained_fabric(const struct maintenance *maintenance)
{
	struct fabric *fabric = fabric_clone(maintenance->manager->published->fabric);

	drains_apply(maintenance, fabric);
	return fabric;
}

static struct operation *begin_at(struct maintenance *maintenance, struct command_call *call,
				  struct spot spot)
{
	char *label = maintenance_label(maintenance, spot);
	struct operation *operation =
		operation_begin(maintenance, call,
				json_pack("{so so si}", "place", json_text(label), "node_guid",
					  json_guid(spot.guid), "port", spot.port));

	operation->spot = spot;
	free(label);
	return operation;
}

static const char *place_of(const struct operation *operation)
{
	return json_get_text(operation->result, "place");
}

static void announce(const struct operation *operation, const char *kind, const char *what)
{
	const char *reason = json_get_text(operation->call->arguments, "reason");

	event_emit(&operation->maintenance->manager->events,
		   (struct event){ LOG_LEVEL_INFO, kind, operation->spot.guid, operation->spot.port,
				   .user = operation->call->user },
		   "%s %s%s%s", place_of(operation), what, *reason ? ": " : "", reason);
}

/* Fails the operation if taking its spot out would cut a host off, unless it is forced. */
static bool spares_hosts(struct operation *operation)
{
	struct fabric *fabric = drained_fabric(operation->maintenance);
	bool allowed = true;
	index_vec hosts = { 0 };

	drain_and_find_cut_off(fabric, operation->spot, &hosts);
	json_object_set_new(operation->result, "hosts_cut_off",
			    json_integer((json_int_t)hosts.count));
	if (hosts.count) {
		struct error cause;

		error_set(&cause, "%s is the only way to %s", place_of(operation),
			  port_label(fabric, fabric_port(fabric, hosts.items[0])).text);
		if (hosts.count > 1)
			error_set(&cause, "%s and %zu more", cause.text, hosts.count - 1);
		allowed = json_get_flag(operation->call->arguments, "force");
		if (allowed)
			operation_warn(operation, "%s", cause.text);
		else
			operation_fail(operation,
				       "%s; nothing was changed. Add --force to cut off %s",
				       cause.text, hosts.count > 1 ? "these hosts" : "this host");
	}
	VEC_FREE(&hosts);
	fabric_destroy(fabric);
	return allowed;
}

static unsigned count_routes(struct operation *operation)
{
	struct subnet *installed = sm_installed(operation->maintenance->manager->sm);
	unsigned routes = installed ? spot_routes(installed, operation->spot) : 0;

	subnet_release(installed);

	json_object_set_new(operation->result, "routes", json_integer(routes));
	return routes;
}

static void report_drained(struct operation *operation)
{
	unsigned routes = count_routes(operation);

	if (routes && !json_get_integer(operation->result, "hosts_cut_off"))
		operation_warn(operation, "%u routes have no other way, and still use it", routes);
	operation_succeed(operation);
}

static void report_undrained(struct operation *operation)
{
	count_routes(operation);
	operation_succeed(operation);
}

static bool read_place(struct maintenance *maintenance, struct command_call *call,
		       struct spot *spot)
{
	return maintenance_is_master(maintenance, call) &&
	       maintenance_resolve(maintenance, call, json_get_text(call->arguments, "place"),
				   spot);
}

void drain_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct spot spot;

	if (!read_place(maintenance, call, &spot))
		return;
	find_record(maintenance, DRAINS, &spot);

	struct operation *operation = begin_at(maintenance, call, spot);
	if (fabric_find_node(sm_fabric(maintenance->manager->sm), spot.guid) == NO_INDEX) {
		operation_fail(operation, "no node has the GUID of %s", place_of(operation));
	} else if (spares_hosts(operation)) {
		add_record(operation, DRAINS);
		announce(operation, "drained", "is drained");
		operation_await_plan(operation, report_drained);
	}
}

void undrain_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct spot spot;

	if (!read_place(maintenance, call, &spot))
		return;

	bool was_drained = find_record(maintenance, DRAINS, &spot);
	bool was_held = damping_forgive(maintenance->manager, spot);
	struct operation *operation = begin_at(maintenance, call, spot);

	records_delete(maintenance->manager->records, DRAINS, spot_key(spot).text);
	if (was_drained || was_held)
		announce(operation, "undrained", "may carry routes again");
	else
		operation_warn(operation, "%s was not drained; `ibfm maintenance` lists what is",
			       place_of(operation));
	operation_await_plan(operation, report_undrained);
}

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

	if (!read_place(maintenance, call, &spot))
		return NULL;
	if (!spot.port) {
		command_fail(call, COMMAND_MISUSED, "give a port, as in %s:1",
			     json_get_text(call->arguments, "place"));
		return NULL;
	}

	struct spot peer = peer_of(live, spot);
	if (!find_record(maintenance, DISABLED, &spot) && !stays_in_reach(maintenance, spot) &&
	    (!is_switch(live, spot) || stays_in_reach(maintenance, peer)) && peer.guid)
		spot = peer;

	struct operation *operation = begin_at(maintenance, call, spot);
	if (is_switch(live, spot) &&
	    sm_node_present(maintenance->manager->sm, fabric_find_node(live, spot.guid)))
		return operation;
	operation_fail(operation, "%s is not at a switch that can be reached", place_of(operation));
	return NULL;
}

static void port_answered(void *context, const struct mad_result *result)
{
	struct operation *operation = context;

	if (result->outcome == MAD_ANSWERED)
		operation_succeed(operation);
	else if (result->outcome == MAD_REFUSED)
		operation_fail(operation, "%s refuses, with status 0x%x", place_of(operation),
			       result->status);
	else
		operation_fail(operation, "%s does not answer; `ibfm links` shows its state",
			       place_of(operation));
}

static void send_port_command(struct operation *operation, enum port_command command)
{
	sm_command_port(operation->maintenance->manager->sm, operation->spot.guid,
			operation->spot.port, command, port_answered, operation);
}

/* Another link may have failed while the routes were moving, and left them no other way. */
static bool is_free_of_routes(struct operation *operation)
{
	if (!count_routes(operation) || json_get_flag(operation->call->arguments, "force"))
		return true;
	operation_fail(operation,
		       "some routes cannot be moved off %s, so it stays up; see `ibfm status`, or "
		       "add --force",
		       place_of(operation));
	return false;
}

static void disable_now(struct operation *operation)
{
	if (!is_free_of_routes(operation))
		return;
	add_record(operation, DISABLED);
	announce(operation, "port-disabled", "is disabled");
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
			       place_of(operation));
	} else if (spares_hosts(operation)) {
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

/* Until the port has answered it counts as disabled, so that it cannot be forgotten in that state.
 */
static void port_enabled(void *context, const struct mad_result *result)
{
	if (result->outcome == MAD_ANSWERED) {
		forget_disabled(context);
		announce(context, "port-enabled", "is enabled");
	}
	port_answered(context, result);
}

void port_enable_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (!operation)
		return;

	struct manager *manager = operation->maintenance->manager;
	struct spot spot = operation->spot;

	/* To a link that is up, the Set would be a reset. One that was just disabled may still look
	 * up. */
	if (!find_record(state, DISABLED, &spot) && peer_of(sm_fabric(manager->sm), spot).guid) {
		damping_forgive(manager, spot);
		announce(operation, "port-enabled", "is enabled");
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
	announce(operation, "port-reset", "is reset");
	send_port_command(operation, PORT_COMMAND_RESET);
}

void port_reset_command(void *state, struct command_call *call)
{
	struct operation *operation = begin_at_port(state, call);

	if (operation && spares_hosts(operation)) {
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

void drains_enforce(struct maintenance *maintenance)
{
	struct manager *manager = maintenance->manager;
	json_t *records = maintenance_records(maintenance, DISABLED), *value;
	struct spot spot;
	const char *key;

	json_object_foreach (records, key, value)
		if (spot_parse(key, &spot) && peer_of(manager->published->fabric, spot).guid &&
		    !is_being_changed(maintenance, spot) && stays_in_reach(maintenance, spot))
			sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_DISABLE,
					NULL, NULL);
	json_decref(records);
}

static struct spot_key carried_over(const char *key, uint64_t old_guid, uint64_t new_guid)
{
	struct spot spot = { 0 };

	if (spot_parse(key, &spot) && spot.guid == old_guid)
		spot.guid = new_guid;
	return spot_key(spot);
}

void drains_carry_over(struct maintenance *maintenance, uint64_t old_guid, uint64_t new_guid)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		json_t *records = maintenance_records(maintenance, sections[i]), *value;
		const char *key;

		json_object_foreach (records, key, value) {
			const char *peer = json_get_text(value, "peer");

			if (*peer)
				json_object_set_new(
					value, "peer",
					json_string(carried_over(peer, old_guid, new_guid).text));
			records_delete(maintenance->manager->records, sections[i], key);
			maintenance_store(maintenance, sections[i],
					  carried_over(key, old_guid, new_guid).text,
					  json_incref(value));
		}
		json_decref(records);
	}
}

json_t *drains_list(const struct maintenance *maintenance)
{
	const struct subnet *subnet = maintenance->manager->published;
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		json_t *records = maintenance_records(maintenance, sections[i]), *value;
		struct spot spot;
		const char *key;

		json_object_foreach (records, key, value) {
			if (!spot_parse(key, &spot))
				continue;

			char *label = maintenance_label(maintenance, spot);
			json_t *row = json_pack("{so so si ss si}", "place", json_text(label),
						"node_guid", json_guid(spot.guid), "port",
						spot.port, "state", i ? "disabled" : "drained",
						"routes", subnet ? spot_routes(subnet, spot) : 0);

			json_object_del(value, "peer");
			json_object_update(row, value);
			json_array_append_new(list, row);
			free(label);
		}
		json_decref(records);
	}
	return list;
}
