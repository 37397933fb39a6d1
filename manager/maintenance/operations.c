/* What maintenance commands have in common: naming a place, keeping a record, and waiting. */
#include "fabric/names.h"
#include "manager/maintenance/maintenance.h"

#include <stdio.h>

#define PATIENCE (120 * SECONDS)

bool maintenance_is_master(const struct maintenance *maintenance, struct command_call *call)
{
	const struct manager *manager = maintenance->manager;

	if (manager->role != ROLE_MASTER)
		command_fail(call, COMMAND_REFUSED,
			     "only the master can do this, and this manager is %s; `ibfm status` "
			     "names the master",
			     manager_role_name(manager->role));
	else if (!manager->published)
		command_fail(call, COMMAND_REFUSED, "the subnet is not up yet; see `ibfm status`");
	return manager->role == ROLE_MASTER && manager->published;
}

static bool resolve_in(const struct fabric *fabric, const char *text, struct spot *spot,
		       struct error *error)
{
	uint32_t node, port;

	if (!fabric_resolve_place(fabric, text, &node, &port, error))
		return false;
	*spot = (struct spot){ fabric_node(fabric, node)->guid,
			       port == NO_INDEX ? 0 : fabric_port(fabric, port)->number };
	return true;
}

bool maintenance_resolve(const struct maintenance *maintenance, const char *text, struct spot *spot,
			 struct error *error)
{
	const struct manager *manager = maintenance->manager;
	struct error among_absent;

	return resolve_in(manager->published->fabric, text, spot, error) ||
	       resolve_in(sm_fabric(manager->sm), text, spot, &among_absent) ||
	       (spot_parse(text, spot) &&
		fabric_find_node(sm_fabric(manager->sm), spot->guid) == NO_INDEX);
}

char *maintenance_label(const struct maintenance *maintenance, struct spot spot)
{
	const struct manager *manager = maintenance->manager;
	const struct fabric *fabrics[] = { manager->published ? manager->published->fabric : NULL,
					   sm_fabric(manager->sm) };

	for (size_t i = 0; i < ARRAY_LENGTH(fabrics); i++) {
		const struct fabric *fabric = fabrics[i];
		uint32_t index = fabric ? fabric_find_port(fabric, spot.guid, spot.port) : NO_INDEX;

		if (index == NO_INDEX)
			continue;

		const struct port *port = fabric_port(fabric, index);
		return xstrdup(spot.port ? port_label(fabric, port).text
					 : node_label(fabric, port_node(fabric, port)).text);
	}
	return xstrdup(spot_key(spot).text);
}

void maintenance_record(struct maintenance *maintenance, const struct command_call *call,
			const char *section, const char *key, json_t *value)
{
	json_object_set_new(value, "user", json_text(call->user));
	json_object_set_new(value, "reason", json_text(json_get_text(call->arguments, "reason")));
	json_object_set_new(value, "since",
			    json_integer(clock_wall(maintenance->manager->clock) / SECONDS));
	records_put_json(maintenance->manager->records, section, key, value);
}

static void collect(void *all, UNUSED const char *section, const char *key, const char *text)
{
	json_object_set_new(all, key, json_loads(text, 0, NULL));
}

json_t *maintenance_records(const struct maintenance *maintenance, const char *section)
{
	json_t *all = json_object();

	records_each(maintenance->manager->records, section, collect, all);
	return all;
}

static void run_out_of_patience(void *operation)
{
	operation_fail(operation, "the fabric has not settled in %d s; see `ibfm status`",
		       (int)(PATIENCE / SECONDS));
}

struct operation *operation_begin(struct maintenance *maintenance, struct command_call *call,
				  json_t *result)
{
	struct operation *operation = NEW(struct operation);

	*operation = (struct operation){ maintenance, call, result };
	timer_init(&operation->patience, maintenance->manager->clock, run_out_of_patience,
		   operation);
	VEC_PUSH(&maintenance->operations, operation);
	return operation;
}

void operation_await_plan(struct operation *operation, void (*when_up)(struct operation *))
{
	operation->when_up = when_up;
	timer_start(&operation->patience, PATIENCE);
	manager_replan(operation->maintenance->manager);
}

static void end(struct operation *operation)
{
	struct maintenance *maintenance = operation->maintenance;

	for (size_t i = 0; i < maintenance->operations.count; i++)
		if (maintenance->operations.items[i] == operation)
			VEC_REMOVE(&maintenance->operations, i);
	if (operation->drains_spot)
		manager_replan(maintenance->manager);
	mad_cancel(maintenance->manager->engine, operation);
	timer_stop(&operation->patience);
	json_decref(operation->result);
	free(operation);
}

void operation_succeed(struct operation *operation)
{
	command_reply(operation->call, json_incref(operation->result));
	end(operation);
}

void operation_fail(struct operation *operation, const char *format, ...)
{
	struct error error;

	FORMAT_ARGUMENTS(error.text, format);
	command_fail(operation->call, COMMAND_REFUSED, "%s", error.text);
	end(operation);
}

void operation_warn(struct operation *operation, const char *format, ...)
{
	struct error warning;

	FORMAT_ARGUMENTS(warning.text, format);
	if (!json_object_get(operation->result, "warnings"))
		json_object_set_new(operation->result, "warnings", json_array());
	json_array_append_new(json_object_get(operation->result, "warnings"),
			      json_text(warning.text));
}
