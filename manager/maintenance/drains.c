#include "manager/maintenance/drains.h"

#include "fabric/names.h"
#include "manager/maintenance/damping.h"

static const char *const sections[] = { DRAINS, DISABLED };

void drain_mark_recorded(const struct maintenance *maintenance, const char *section,
			 struct fabric *fabric)
{
	json_t *records = maintenance_records(maintenance, section), *value;
	struct spot spot;
	const char *key;

	json_object_foreach (records, key, value)
		if (spot_parse(key, &spot))
			spot_avoid(fabric, spot, AVOID_DRAINED);
	json_decref(records);
}

void drains_apply(const struct maintenance *maintenance, struct fabric *fabric)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		drain_mark_recorded(maintenance, sections[i], fabric);
	VEC_FOREACH (operation, &maintenance->operations)
		if ((*operation)->drains_spot)
			spot_avoid(fabric, (*operation)->spot, AVOID_DRAINED);
}

bool drain_find_record(const struct maintenance *maintenance, const char *section,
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

void drain_add_record(struct operation *operation, const char *section)
{
	struct maintenance *maintenance = operation->maintenance;
	const json_t *arguments = operation->call->arguments;
	struct spot peer = spot_peer(sm_fabric(maintenance->manager->sm), operation->spot);

	maintenance_record(maintenance, operation->call, section, spot_key(operation->spot).text,
			   json_pack("{ss* so sb}", "peer", peer.guid ? spot_key(peer).text : NULL,
				     "given_as", json_text(json_get_text(arguments, "place")),
				     "forced", json_get_flag(arguments, "force")));
}

/* The fabric in force, with the drains that may not have been planned yet. */
static struct fabric *drained_fabric(const struct maintenance *maintenance)
{
	struct fabric *fabric = fabric_clone(maintenance->manager->published->fabric);

	drains_apply(maintenance, fabric);
	return fabric;
}

void drain_set_spot(struct operation *operation, struct spot spot)
{
	char *label = maintenance_label(operation->maintenance, spot);

	operation->spot = spot;
	json_object_update_new(operation->result,
			       json_pack("{so so si}", "place", json_text(label), "node_guid",
					 json_guid(spot.guid), "port", spot.port));
	free(label);
}

struct operation *drain_begin(struct maintenance *maintenance, struct command_call *call,
			      struct spot spot)
{
	struct operation *operation = operation_begin(maintenance, call, json_object());

	drain_set_spot(operation, spot);
	return operation;
}

const char *drain_place(const struct operation *operation)
{
	return json_get_text(operation->result, "place");
}

void drain_announce(const struct operation *operation, const char *kind, const char *what)
{
	const char *reason = json_get_text(operation->call->arguments, "reason");

	event_emit(&operation->maintenance->manager->events,
		   (struct event){ LOG_LEVEL_INFO, kind, operation->spot.guid, operation->spot.port,
				   .user = operation->call->user },
		   "%s %s%s%s", drain_place(operation), what, *reason ? ": " : "", reason);
}

bool drain_spares_hosts(struct operation *operation)
{
	struct fabric *fabric = drained_fabric(operation->maintenance);
	bool allowed = true;
	index_vec hosts = { 0 };

	drain_and_find_cut_off(fabric, operation->spot, &hosts);
	json_object_set_new(operation->result, "hosts_cut_off",
			    json_integer((json_int_t)hosts.count));
	if (hosts.count) {
		struct error cause;

		error_set(&cause, "%s is the only way to %s", drain_place(operation),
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

unsigned drain_routes_over(const struct manager *manager, struct spot spot)
{
	struct subnet *installed = sm_installed(manager->sm);
	const struct subnet *subnet = installed ? installed : manager->published;
	unsigned routes = subnet ? spot_routes(subnet, spot) : 0;

	subnet_release(installed);
	return routes;
}

unsigned drain_count_routes(struct operation *operation)
{
	unsigned routes = drain_routes_over(operation->maintenance->manager, operation->spot);

	json_object_set_new(operation->result, "routes", json_integer(routes));
	return routes;
}

const char *drain_hindrance(const struct operation *operation)
{
	return spot_routes(operation->maintenance->manager->published, operation->spot)
		       ? "every other way is down, drained, held, avoided or unwritable, or would "
			 "close a credit loop"
		       : "a switch takes no writes";
}

/* Success tells the operator that the cable may be pulled. */
static void report_drained(struct operation *operation)
{
	unsigned routes = drain_count_routes(operation);

	if (routes && !json_get_flag(operation->call->arguments, "force")) {
		operation_fail(operation,
			       "%s still carries routes, since %s; see `ibfm status`. They move as "
			       "soon as they can, unless you undrain it",
			       drain_place(operation), drain_hindrance(operation));
		return;
	}
	if (routes && !json_get_integer(operation->result, "hosts_cut_off"))
		operation_warn(operation, "routes still use it, since %s",
			       drain_hindrance(operation));
	operation_succeed(operation);
}

static void report_undrained(struct operation *operation)
{
	drain_count_routes(operation);
	operation_succeed(operation);
}

/* A record can be ended by its key, even if that GUID now belongs to a node without such a port. */
static bool is_recorded(const struct maintenance *maintenance, const char *text, struct spot *spot)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		if (spot_parse(text, spot) &&
		    records_get(maintenance->manager->records, sections[i], spot_key(*spot).text))
			return true;
	return false;
}

/* A manager that started after a port was disabled has never seen the node behind it. */
static bool was_disabled_as(const struct maintenance *maintenance, const char *text,
			    struct spot *spot)
{
	json_t *records = maintenance_records(maintenance, DISABLED), *value;
	bool found = false;
	const char *key;

	json_object_foreach (records, key, value)
		if (!found && *text && !strcmp(json_get_text(value, "given_as"), text))
			found = spot_parse(key, spot);
	json_decref(records);
	return found;
}

bool drain_read_place(struct maintenance *maintenance, struct command_call *call, struct spot *spot)
{
	const char *text = json_get_text(call->arguments, "place");
	struct error error;

	if (!maintenance_is_master(maintenance, call))
		return false;
	if (is_recorded(maintenance, text, spot) ||
	    maintenance_resolve(maintenance, text, spot, &error) ||
	    was_disabled_as(maintenance, text, spot))
		return true;
	command_fail(call, COMMAND_REFUSED, "%s", error.text);
	return false;
}

void drain_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct spot spot;

	if (!drain_read_place(maintenance, call, &spot))
		return;
	drain_find_record(maintenance, DRAINS, &spot);

	struct operation *operation = drain_begin(maintenance, call, spot);
	if (fabric_find_node(sm_fabric(maintenance->manager->sm), spot.guid) == NO_INDEX) {
		operation_fail(operation, "no node has the GUID of %s", drain_place(operation));
	} else if (drain_spares_hosts(operation)) {
		drain_add_record(operation, DRAINS);
		drain_announce(operation, "drained", "is drained");
		operation_await_plan(operation, report_drained);
	}
}

void undrain_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct spot spot;

	if (!drain_read_place(maintenance, call, &spot))
		return;

	bool was_drained = drain_find_record(maintenance, DRAINS, &spot);
	bool was_held = damping_forgive(maintenance->manager, spot);
	struct operation *operation = drain_begin(maintenance, call, spot);

	records_delete(maintenance->manager->records, DRAINS, spot_key(spot).text);
	if (drain_find_record(maintenance, DISABLED, &spot))
		operation_warn(operation, "%s is disabled; `ibfm port enable` lets it come up",
			       drain_place(operation));
	else if (was_drained || was_held)
		drain_announce(operation, "undrained", "may carry routes again");
	else
		operation_warn(operation, "%s was not drained; `ibfm maintenance` lists what is",
			       drain_place(operation));
	operation_await_plan(operation, report_undrained);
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
			records_put_json(maintenance->manager->records, sections[i],
					 carried_over(key, old_guid, new_guid).text,
					 json_incref(value));
		}
		json_decref(records);
	}
}

json_t *drains_list(const struct maintenance *maintenance)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		json_t *records = maintenance_records(maintenance, sections[i]), *value;
		struct spot spot;
		const char *key;

		json_object_foreach (records, key, value) {
			if (!spot_parse(key, &spot))
				continue;

			char *label = maintenance_label(maintenance, spot);
			json_t *row =
				json_pack("{so so si ss si}", "place", json_text(label),
					  "node_guid", json_guid(spot.guid), "port", spot.port,
					  "state", i ? "disabled" : "drained", "routes",
					  drain_routes_over(maintenance->manager, spot));

			json_object_del(value, "peer");
			json_object_del(value, "given_as");
			json_object_update(row, value);
			json_array_append_new(list, row);
			free(label);
		}
		json_decref(records);
	}
	return list;
}
