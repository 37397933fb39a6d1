#include "manager/commands/dispatch.h"

#include "manager/commands/change.h"

void manager_command(struct manager *manager, const char *name, struct command_call *call)
{
	const struct command *command = command_find(manager->options.commands, name);
	void *state = command && command->feature ? manager_feature_state(manager, command->feature)
						  : manager;
	struct error error;

	if (!command || !state || (!command->serve && !command->change))
		command_fail(call, COMMAND_MISUSED, "the daemon has no command \"%.100s\"", name);
	else if (!command_admits(command, call->caller))
		command_fail(call, COMMAND_REFUSED, "%s is only for the daemon's operators", name);
	else if (!command_check_arguments(command, call->arguments, call->caller, &error))
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
	else if (!manager_allows(manager, command, json_get_flag(call->arguments, "dry_run"),
				 &error))
		command_fail(call, COMMAND_REFUSED, "%s", error.text);
	else if (command->change)
		change_begin(manager, command, state, call);
	else
		command->serve(state, call);
}

struct order {
	struct command_call call;
	const char *failed;
};

static void end_order(struct command_call *call, enum command_status status, json_t *result)
{
	struct order *order = CONTAINER_OF(call, struct order, call);

	if (status != COMMAND_OK)
		log_warning("%s: %s", order->failed, json_get_text(result, "error"));
	json_decref(result);
	json_decref((json_t *)call->arguments);
	free(order);
}

static struct command_call *new_order(json_t *arguments, const char *user, const char *failed)
{
	struct order *order = NEW(struct order);

	*order = (struct order){ { arguments, user, end_order }, failed };
	return &order->call;
}

void manager_order(struct manager *manager, const char *name, json_t *arguments, const char *user,
		   const char *failed)
{
	manager_command(manager, name, new_order(arguments, user, failed));
}

void manager_order_change(struct manager *manager, const struct command *command, json_t *arguments,
			  const char *failed)
{
	change_begin(manager, command, manager_feature_state(manager, command->feature),
		     new_order(arguments, "ibfmd", failed));
}
