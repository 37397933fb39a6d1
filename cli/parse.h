/* Inside the command framework: reading a command line, and the help that describes it. */
#pragma once

#include "cli/cli.h"

/* What every command takes. */
extern const struct cli_option cli_common_options[];

/* Finds the command that the words of `argv` name, and removes those words. If there is none,
 * *word is the first word, or NULL. */
const struct cli_command *cli_find_command(const struct cli_command *const *lists, int *argc,
					   char **argv, const char **word);
/* Reads options, the common ones too, and then operands unless help or the version is wanted. */
bool cli_parse(const struct cli_command *command, int argc, char **argv, json_t *arguments,
	       struct error *error);

/* Whether `command` is `word` or one of its subcommands. */
bool cli_command_is_under(const struct cli_command *command, const char *word);
/* Lists all commands, or those under `word`. */
void cli_print_overview(const struct cli_command *const *lists, const char *word);
void cli_print_help(const struct cli_command *const *lists, const struct cli_command *command);
