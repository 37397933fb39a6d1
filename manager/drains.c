#include "manager/drains.h"

#include "fabric/names.h"
#include "manager/damping.h"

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
	struct spot peer = spot_peer(sm_fabric(maintenance->manager->sm), operation->spot);

	maintenance_record(maintenance, operation->call, section, spot_key(operation->spot).text,
			   json_pack("{ss* sb}", "peer", peer.guid ? spot_key(peer).text : NULL,
				     "forced", json_get_flag(operation->call->arguments, "force")));
}

/* The fabric in force, with the drains that may not have been planned yet. */
static struct fabric *drained_fabric(const struct maintenance *maintenance)
{
	struct fabric *fabric = fabric_clone(maintenance->manager->published->fabric);

	drains_apply(maintenance, fabric);
	return fabric;
}

struct operation *drain_begin(struct maintenance *maintenance, struct command_call *call,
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

unsigned drain_count_routes(struct operation *operation)
{
	struct subnet *installed = sm_installed(operation->maintenance->manager->sm);
	unsigned routes = installed ? spot_routes(installed, operation->spot) : 0;

	subnet_release(installed);

	json_object_set_new(operation->result, "routes", json_integer(routes));
	return routes;
}

static void report_drained(struct operation *operation)
{
	unsigned routes = drain_count_routes(operation);

	if (routes && !json_get_integer(operation->result, "hosts_cut_off"))
		operation_warn(operation, "%u routes have no other way, and still use it", routes);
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

bool drain_read_place(struct maintenance *maintenance, struct command_call *call, struct spot *spot)
{
	const char *text = json_get_text(call->arguments, "place");

	return maintenance_is_master(maintenance, call) &&
	       (is_recorded(maintenance, text, spot) ||
		maintenance_resolve(maintenance, call, text, spot));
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
	if (was_drained || was_held)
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
