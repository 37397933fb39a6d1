/* The commands of `ibfm`, as tables.
 *
 * A command line becomes a JSON object of arguments: each option under its name with "_" for "-",
 * each operand under its name in lower case. Most commands only pass that to the daemon and print
 * what comes back, and need no more than an entry:
 *
 *	{ .name = "trace", .operands = "SOURCE DESTINATION", .summary = "show a path",
 *	  .options = CLI_OPTIONS({ "all-lids", .help = "follow every LID of an LMC range" }),
 *	  .print = print_trace },
 *
 * sends the command "trace" with {"source": "a", "destination": "b", "all_lids": true}. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Exit statuses: fine; the thing examined is bad; wrong usage or nothing to talk to. */
enum { CLI_OK = 0, CLI_BAD = 1, CLI_USAGE = 2 };

enum cli_value {
	CLI_TEXT,    /* a string, or `true` for an option without a value */
	CLI_INTEGER, /* not negative; decimal or 0x */
	CLI_REAL,
	CLI_LIST, /* may be given several times: an array of strings */
};

struct cli_option {
	const char *name;  /* without the dashes */
	const char *value; /* what --help calls its value; NULL if it takes none */
	const char *help;
	enum cli_value type;
	char letter; /* its short form, or 0 */
};

#define CLI_OPTIONS(...) ((const struct cli_option[]){ __VA_ARGS__, { 0 } })

struct cli_call {
	const struct cli_command *command;
	json_t *arguments;  /* a command may add to them before it asks the daemon */
	const char *socket; /* NULL unless given */
	bool json;
};

struct cli_command {
	const char *name; /* one word, or two for a subcommand: "partitions create" */
	/* Such as "NAME [FILE]" or "NAME HOST...". With dots it is an array, empty if optional and
	 * not given. Optional ones come last. NULL for none. */
	const char *operands;
	const char *summary; /* one line, in lower case */
	const char *details; /* paragraphs for --help, or NULL */
	const struct cli_option *options;

	/* Returns the exit status. NULL stands for cli_forward. */
	int (*run)(struct cli_call *call);
	/* The daemon's name for the command, if it is not `name`. */
	const char *request;
	unsigned patience; /* seconds to wait for the daemon; 0 for as long as it takes */
	/* Writes a result as text. NULL prints its members as a list. */
	void (*print)(const struct cli_call *call, const json_t *result);
	/* Writes an item that the daemon streams ahead of its result, as text. With --json each
	 * is a line instead, and so is the result unless it is empty. */
	void (*print_item)(const struct cli_call *call, const json_t *item);
};

/* Runs a command line. Each list ends with a nameless command, and `lists` with NULL. */
int cli_main(const struct cli_command *const *lists, int argc, char **argv);

/* A text argument, byte for byte as it was given, or NULL. Others are read with json_get_*. */
const char *cli_text(const struct cli_call *call, const char *key);

/* Sends the arguments to the daemon and prints its result. A refusal's "error" goes to standard
 * error; if the refusal has other members, it is printed as well. Returns the exit status. */
int cli_forward(struct cli_call *call);
/* The same without printing. Returns the result, which the caller releases, if the daemon's status
 * is CLI_OK. Otherwise it reports why not, sets *status and returns NULL. */
json_t *cli_ask(struct cli_call *call, const char *request, int *status);
/* Prints a result as JSON, or else with the command's `print`; then each text of its "warnings"
 * on standard error. Takes it over. */
void cli_print(const struct cli_call *call, json_t *result);

/* Reports on standard error, and with --json as {"error": ...} too. Returns `status`. */
int cli_fail(const struct cli_call *call, int status, const char *format, ...) PRINTF_LIKE(3, 4);
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
