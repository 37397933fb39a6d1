/* The command line of `ibfm`, for any table of commands.
 *
 * A command line becomes a JSON object of arguments, which is held against the command's row. Most
 * commands only pass that to the daemon and print what comes back. */
#pragma once

#include "control/command.h"

/* Exit statuses: fine; the thing examined is bad; wrong usage or nothing to talk to. */
enum { CLI_OK = 0, CLI_BAD = 1, CLI_USAGE = 2 };

struct cli_call {
	const struct command *command;
	json_t *arguments;  /* a command may add to them before it asks the daemon */
	const char *socket; /* NULL unless given */
	bool json;
};

/* Runs a command line, and returns the exit status. */
int cli_main(command_table table, int argc, char **argv);

/* A text argument, byte for byte as it was given, or NULL. Others are read with json_get_*. */
const char *cli_text(const struct cli_call *call, const char *key);

/* Sends the arguments to the daemon and prints its result. A refusal's "error" goes to standard
 * error; if the refusal has other members, it is printed as well. Returns the exit status. */
int cli_forward(struct cli_call *call);
/* The same without printing; only the command's own request gets the arguments. Returns the result,
 * which the caller releases, if the daemon's status is CLI_OK. Otherwise it reports why not, sets
 * *status and returns NULL. */
json_t *cli_ask(struct cli_call *call, const char *request, int *status);
/* Prints a result as JSON, or else with the command's `print`; then each text of its "warnings"
 * on standard error. Takes it over. */
void cli_print(const struct cli_call *call, json_t *result);

/* Prints the list `kind` of a result under a title, with its length. `columns` ends with NULL. */
void cli_print_changes(const json_t *result, const char *kind, const char *title,
		       const char *const *columns);

/* Reports on standard error, and with --json as {"error": ...} too. Returns `status`. */
int cli_fail(const struct cli_call *call, int status, const char *format, ...) PRINTF_LIKE(3, 4);
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
