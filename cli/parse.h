/* Inside the command framework: reading a command line, and the help that describes it. */
#pragma once

#include "cli/cli.h"

/* Has the options that every command takes. */
extern const struct command cli_common;

#define FOR_EACH_OPTION(each, command)    \
	FOR_EACH_ARGUMENT (each, command) \
		if (!(each)->operand)

/* Finds the command that the words of `argv` name, and removes those words. *words is what
 * it has removed, until the next call: the first word, and all others that some command goes on
 * with. */
const struct command *cli_find_command(command_table commands, int *argc, char **argv,
				       const char **words);
/* Reads options, those of `common` too unless it is NULL, and then operands unless help or the
 * version is wanted. */
bool cli_parse(const struct command *command, const struct command *common, int argc, char **argv,
	       json_t *arguments, struct error *error);

/* Whether `command` is `words` or one of its subcommands, and not hidden. */
bool cli_command_is_under(const struct command *command, const char *words);
bool cli_has_commands_under(command_table commands, const char *words);
/* Lists all commands, or those under `word`. */
void cli_print_overview(command_table commands, const char *word);
/* Either may be NULL. */
void cli_print_options(const struct command *command, const struct command *common);
void cli_print_help(command_table commands, const struct command *command);
/* Such as " NAME HOST...", and a paragraph on how a change ends and who takes it. Either may be
 * empty. */
struct error cli_operands(const struct command *command);
struct error cli_rules(const struct command *command);

void cli_print_change(const struct cli_call *call, const json_t *result);
/* Prints the words that could stand in place of the last of `argv`, a line each. */
int cli_complete(command_table commands, int argc, char **argv);
