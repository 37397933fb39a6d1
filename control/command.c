#include "control/command.h"

#include <string.h>

void command_reply(struct command_call *call, json_t *result)
{
	call->answer(call, COMMAND_OK, result);
}

void command_fail(struct command_call *call, enum command_status status, const char *format, ...)
{
	char text[4096];

	FORMAT_ARGUMENTS(text, format);
	call->answer(call, status, json_pack("{so}", "error", json_text(text)));
}

const struct command *command_find(command_table table, const char *name)
{
	FOR_EACH_COMMAND (command, table)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

bool command_admits(const struct command *command, enum caller caller)
{
	if (caller == CALLER_ANYBODY)
		return command->route;
	if (caller == CALLER_SCHEDULER)
		return command->audience == FOR_JOBS;
	if (caller >= CALLER_ADMIN)
		return true;
	if (!command->change)
		return command->audience != FOR_NO_OTHERS;
	return (caller == CALLER_JOBS && command->audience == FOR_JOBS) ||
	       (caller == CALLER_TENANTS && command->audience == FOR_TENANTS);
}

static const struct argument change_arguments[] = {
	{ "dry_run", .help = "only show what would change" },
	{ "wait", .help = "succeed only when the fabric holds the change" },
	{ "no_wait", .help = "succeed as soon as the change is stored" },
	{ "timeout", "SECONDS", "how long to wait for the fabric", ARGUMENT_INTEGER, .least = 1,
	  .most = 3600, .unit = "seconds" },
	{ 0 },
};

const struct argument *command_next_argument(const struct command *command,
					     const struct argument *after)
{
	const struct argument *next = after ? after + 1 : command ? command->arguments : NULL;

	if (next && next->name)
		return next;
	return command && command->change &&
			       next != &change_arguments[ARRAY_LENGTH(change_arguments) - 1]
		       ? change_arguments
		       : NULL;
}

const struct argument *command_argument(const struct command *command, const char *name)
{
	FOR_EACH_ARGUMENT (argument, command)
		if (!strcmp(argument->name, name))
			return argument;
	return NULL;
}

void page_trim(char *text, bool is_first, bool is_last)
{
	char *open = strchr(text, '['), *close = strrchr(text, ']');

	if (!open || !close)
		return;
	if (!is_last)
		*close = '\0';
	if (is_first)
		return;
	*open = ',';
	open += open + 1 == close;
	memmove(text, open, strlen(open) + 1);
}
