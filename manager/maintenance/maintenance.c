/* Maintenance: the operator's commands for working on a fabric that is in use, and the freeze. */
#include "manager/maintenance/maintenance.h"
#include "manager/maintenance/damping.h"

#define FREEZE "freeze" /* one record under the same key: {"user", "reason", "since"} */
/* A key in that section, there if something has returned during the freeze. The routes to go back
 * to are in no record, so a later master can only route anew. */
#define IMBALANCE "imbalance"

/* NULL unless frozen. */
static json_t *read_freeze(const struct maintenance *maintenance)
{
	return records_get_json(maintenance->manager->records, FREEZE, FREEZE);
}

static void take_up_freeze(struct maintenance *maintenance)
{
	json_t *freeze = read_freeze(maintenance);
	const char *reason = json_get_text(freeze, "reason");

	free(maintenance->frozen);
	maintenance->frozen =
		freeze ? xasprintf("the fabric was frozen by %s%s%s; only repairs are made until "
				   "`ibfm unfreeze`",
				   json_get_text(freeze, "user"), *reason ? ": " : "", reason)
		       : NULL;
	maintenance->manager->frozen = maintenance->frozen;
	json_decref(freeze);
}

static void record_changed(void *state, const char *section, UNUSED const char *key,
			   UNUSED const char *value)
{
	if (!strcmp(section, FREEZE))
		take_up_freeze(state);
}

static void freeze_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;

	if (!maintenance_is_master(maintenance, call))
		return;
	maintenance_record(maintenance, call, FREEZE, FREEZE, json_object());
	event_emit(&maintenance->manager->events,
		   (struct event){ LOG_LEVEL_INFO, "frozen", .user = call->user }, "%s",
		   maintenance->frozen);
	command_reply(call, json_pack("{sb}", "frozen", true));
}

static void catch_up(struct maintenance *maintenance)
{
	if (maintenance->inherited_imbalance) {
		log_info("routing from scratch: a cable returned during the freeze, before this "
			 "manager became the master");
		maintenance->inherited_imbalance = false;
		manager_rebalance(maintenance->manager);
	} else {
		manager_replan(maintenance->manager);
	}
}

static void unfreeze_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct manager *manager = maintenance->manager;

	if (!maintenance_is_master(maintenance, call))
		return;
	if (manager->frozen) {
		records_delete(manager->records, FREEZE, FREEZE);
		records_delete(manager->records, FREEZE, IMBALANCE);
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_INFO, "unfrozen", .user = call->user },
			   "the fabric is no longer frozen");
		catch_up(maintenance);
	}
	command_reply(call, json_pack("{sb}", "frozen", false));
}

static void list_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;

	command_reply(call, json_pack("{so? so so so}", "freeze", read_freeze(maintenance),
				      "drains", drains_list(maintenance), "flapping_links",
				      damping_list(maintenance->manager), "replacements",
				      replacements_list(maintenance)));
}

static void add_status(void *state, json_t *status)
{
	const struct maintenance *maintenance = state;
	json_t *drains = drains_list(maintenance), *drain;
	size_t index;

	json_object_set_new(status, "frozen", json_boolean(maintenance->frozen));
	json_object_set_new(status, "drains", json_integer((json_int_t)json_array_size(drains)));
	if (maintenance->frozen)
		status_add_problem(status, LOG_LEVEL_INFO, "frozen", "%s", maintenance->frozen);
	json_array_foreach (drains, index, drain) {
		bool in_use = json_get_integer(drain, "routes");

		status_add_problem(status, in_use ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
				   json_get_text(drain, "state"), "%s was %s by %s%s",
				   json_get_text(drain, "place"), json_get_text(drain, "state"),
				   json_get_text(drain, "user"),
				   in_use ? ", but still carries routes that cannot be moved" : "");
	}
	json_decref(drains);
}

static void prepare_plan(void *state, struct plan_input *input)
{
	const struct maintenance *maintenance = state;

	input->repair_only = maintenance->frozen;
	drains_apply(maintenance, input->fabric);
	replacements_apply(maintenance, input);
}

static void fail_operations(struct maintenance *maintenance, const char *cause)
{
	while (maintenance->operations.count)
		operation_fail(maintenance->operations.items[0], "%s", cause);
}

static void planned(void *state, const struct plan *plan, const struct error *error)
{
	struct maintenance *maintenance = state;

	if (!plan)
		fail_operations(maintenance, error->text);
	else if (maintenance->frozen && reroute_owes_balance(&plan->reroute))
		records_put(maintenance->manager->records, FREEZE, IMBALANCE, "true");
}

static void subnet_up(void *state)
{
	struct maintenance *maintenance = state;

	disabled_ports_enforce(maintenance);
	/* While changes keep coming, this may be of a plan from before the command. */
	if (!manager_settled(maintenance->manager))
		return;
	replacements_review(maintenance, maintenance->manager->published->fabric);
	for (size_t i = maintenance->operations.count; i-- > 0;) {
		struct operation *operation = maintenance->operations.items[i];
		void (*when_up)(struct operation *) = operation->when_up;

		operation->when_up = NULL;
		if (when_up)
			when_up(operation);
	}
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct maintenance *maintenance = state;

	fail_operations(maintenance, "this manager is no longer the master");
	maintenance->inherited_imbalance =
		records_get(maintenance->manager->records, FREEZE, IMBALANCE);
}

static void *create(struct manager *manager)
{
	struct maintenance *maintenance = NEW(struct maintenance);

	maintenance->manager = manager;
	take_up_freeze(maintenance);
	records_watch(manager->records, record_changed, maintenance);
	return maintenance;
}

static void stop(void *state)
{
	fail_operations(state, "the manager is stopping");
}

static void destroy(void *state)
{
	struct maintenance *maintenance = state;

	records_unwatch(maintenance->manager->records, maintenance);
	maintenance->manager->frozen = NULL;
	VEC_FREE(&maintenance->operations);
	free(maintenance->frozen);
	free(maintenance);
}

static const struct command commands[] = {
	{ "drain", drain_command, .changes = true },
	{ "undrain", undrain_command, .changes = true },
	{ "port disable", port_disable_command, .changes = true },
	{ "port enable", port_enable_command, .changes = true },
	{ "port reset", port_reset_command, .changes = true },
	{ "rebalance", rebalance_command, .changes = true },
	{ "replace", replace_command, .changes = true },
	{ "freeze", freeze_command },
	{ "unfreeze", unfreeze_command },
	{ "maintenance", list_command },
	{ NULL },
};

const struct feature maintenance_feature = {
	.create = create,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.prepare_plan = prepare_plan,
	.planned = planned,
	.subnet_up = subnet_up,
	.status = add_status,
	.commands = commands,
};
