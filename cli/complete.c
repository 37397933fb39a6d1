/* Completion for shells, from the rows of the table. The shell keeps the words that fit. */
#include "cli/parse.h"
#include "control/client.h"

#include <string.h>

enum { NODES_TIMEOUT_SECONDS = 2 };

static void offer_values(const struct argument *argument, const char *socket)
{
	json_auto_t *result =
		argument->type != ARGUMENT_NODE
			? NULL
			: control_call(&(struct control_request){ socket, "nodes", NULL,
								  NODES_TIMEOUT_SECONDS },
				       &(int){ 0 }, &(struct error){ "" });

	FOR_EACH_JSON (node, json_object_get(result, "nodes"))
		puts(json_get_text(node, "name"));
	for (const char *const *choice = argument->choices; choice && *choice; choice++)
		puts(*choice);
}

static void offer_options(const struct command *command)
{
	FOR_EACH_OPTION (option, command)
		puts(argument_label(option).text);
}

/* First words, or the ones that can follow `words`. */
static void offer_commands(command_table commands, const char *words)
{
	FOR_EACH_COMMAND (each, commands) {
		if (words ? !cli_command_is_under(each, words) || !strcmp(each->name, words)
			  : !each->summary)
			continue;

		const char *next = words ? each->name + strlen(words) + 1 : each->name;
		printf("%.*s\n", (int)strcspn(next, " "), next);
	}
}

static const struct argument *option_with_value(const struct command *command, const char *word)
{
	FOR_EACH_OPTION (option, command)
		if (option->value &&
		    (!strcmp(word, argument_label(option).text) ||
		     (option->letter && !strcmp(word, (char[]){ '-', option->letter, '\0' }))))
			return option;
	return command == &cli_common ? NULL : option_with_value(&cli_common, word);
}

static const struct argument *operand_after(const struct command *command, unsigned given)
{
	FOR_EACH_ARGUMENT (argument, command)
		if (argument->operand && (argument->repeats || !given--))
			return argument;
	return NULL;
}

int cli_complete(command_table commands, int argc, char **argv)
{
	const char *current = argv[--argc], *word, *socket = NULL;
	const struct command *found = cli_find_command(commands, &argc, argv, &word),
			     *command = found ? found : &cli_common;
	const struct argument *awaited = NULL;
	unsigned operands = 0;

	for (int i = 1; i < argc; i++) {
		if (awaited && !strcmp(awaited->name, "socket"))
			socket = argv[i];
		operands += !awaited && argv[i][0] != '-';
		awaited = awaited ? NULL : option_with_value(command, argv[i]);
	}
	if (!awaited && *current == '-') {
		offer_options(command);
		offer_options(&cli_common);
		return CLI_OK;
	}
	if (!awaited && !operands)
		offer_commands(commands, word);
	if (awaited || (awaited = operand_after(command, operands)))
		offer_values(awaited, socket);
	return CLI_OK;
}
