/* Commands. Each is declared once, as a row of the table in commands/: its words, its typed
 * arguments, who may run it, whether it changes anything, and the functions that answer and print
 * it. The command line, the help, the manual page, completion, the control socket and HTTP all
 * read that row, and all hold a call's arguments against it before anything else sees them.
 *
 * Arguments and results are JSON objects, whichever way they travel. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct cli_call;

/* The values are the exit statuses of `ibfm`. */
enum command_status { COMMAND_OK = 0, COMMAND_REFUSED = 1, COMMAND_MISUSED = 2 };

/* Who has sent a call. */
enum caller {
	CALLER_ANYBODY = -6, /* whoever reaches the HTTP port */
	/* The API's roles. Stored by name. */
	CALLER_READ,
	CALLER_JOBS,
	CALLER_TENANTS,
	CALLER_ADMIN,
	CALLER_SCHEDULER, /* a user who may use the socket for jobs */
	CALLER_OPERATOR,  /* whoever can open the control socket, and the daemon itself */
	CALLER_CLI,	  /* `ibfm`, for the part of a command that it does by itself */
};

#define ROLE_NAMES CHOICES("read", "jobs", "tenants", "admin")

static inline bool caller_is_remote(enum caller caller)
{
	return caller <= CALLER_ADMIN;
}

/* Whom a command is for, beside operators and administrators. */
enum command_audience {
	FOR_READERS, /* every role if it only reads, and else none */
	FOR_JOBS,    /* the same, and the role `jobs` and the scheduler's user in any case */
	FOR_TENANTS, /* the same, and the role `tenants` in any case */
	FOR_NO_OTHERS,
};

/* A result that is nothing but one long list may come in pages. Its command then sets `next`, and
 * is called again with that once the page has been sent on. The client sees one result. */
struct page {
	int64_t next, last; /* the command's own; `next` is 0 at first, and after the last page */
};

/* Cuts the text of a message with such a result down to what this page adds to it. */
void page_trim(char *text, bool is_first, bool is_last);

/* Lives until it has been answered, even if its client has gone. */
struct command_call {
	const json_t *arguments; /* an object */
	const char *user;	 /* who sent it */
	/* Takes over `result`. Unless the status is COMMAND_OK, `result` has a member "error". */
	void (*answer)(struct command_call *call, enum command_status status, json_t *result);
	/* Sends one item ahead of the answer, and takes it over. False if the client has gone or
	 * cannot keep up. NULL where the caller takes no stream. */
	bool (*stream)(struct command_call *call, json_t *item);
	enum caller caller;
	struct page *page; /* NULL where the caller takes only a whole result */
};

/* Takes over `result`, an object. */
void command_reply(struct command_call *call, json_t *result);
void command_fail(struct command_call *call, enum command_status status, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Answers once, now or later. */
typedef void serve_fn(void *state, struct command_call *call);

enum argument_type {
	ARGUMENT_TEXT,
	ARGUMENT_NODE,	  /* a text that names a node */
	ARGUMENT_INTEGER, /* not negative */
	ARGUMENT_REAL,
};

/* An option without a `value` is a flag. */
struct argument {
	const char *name;  /* on the command line, an option has "-" for "_" */
	const char *value; /* what the help calls an option's value */
	const char *help;
	enum argument_type type;
	char letter;					 /* an option's short form, or 0 */
	enum { NO_OPERAND, REQUIRED, OPTIONAL } operand; /* optional ones come last */
	bool repeats;					 /* its value is an array */
	const char *const *choices; /* the only texts, in any case; ends with NULL */
	json_int_t least, most;	    /* of an integer, unless `most` is 0 */
	const char *unit;	    /* of those two */
	bool not_over_http;
	bool local; /* `ibfm` deals with it, and the daemon never sees it */
};

#define ARGUMENTS(...) ((const struct argument[]){ __VA_ARGS__, { 0 } })
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* What the manager must be, or else it refuses the command. Each includes those before it. */
enum command_needs {
	NEEDS_NOTHING,
	NEEDS_FABRIC, /* it has seen or brought up a fabric */
	NEEDS_MASTER,
	NEEDS_PLAN, /* it has applied a plan as the master */
};

struct command {
	const char *name; /* one word, or more for a subcommand: "partitions create" */
	const char
		*summary; /* one line, in lower case; NULL hides a command that only ibfm sends */
	const char *details; /* paragraphs for the help, or NULL */
	const struct argument *arguments;

	/* Who may run it, and where. */
	const char *route; /* at which anybody may, over HTTP; else it is for operators */
	enum command_audience audience;
	enum command_needs needs;

	/* In the daemon, a command has `serve` if it only reads, or else `change`. Either gets the
	 * state of `feature` or, if that is NULL, the manager. */
	const struct feature *feature;
	serve_fn *serve;
	const struct change_type *change;
	bool waits;	   /* a change does, though --wait is not given */
	bool while_frozen; /* a change is allowed then, too */
	/* Seconds that a change waits by default; or that `ibfm` waits for any other command, with
	 * 0 for as long as it takes. */
	unsigned timeout;

	/* In `ibfm`. */
	int (*run)(struct cli_call *call); /* returns the exit status; NULL just asks the daemon */
	/* Writes a result as text. NULL prints its members as a list. */
	void (*print)(const struct cli_call *call, const json_t *result);
	/* Writes an item that the daemon streams ahead of its result, as text. With --json each
	 * is a line instead, and so is the result unless it is empty. */
	void (*print_item)(const struct cli_call *call, const json_t *item);
};

/* A table is lists of commands. Each list ends with a nameless command, and the table with NULL. */
typedef const struct command *const *command_table;

#define FOR_EACH_COMMAND(each, table)                        \
	for (command_table list_ = (table); *list_; list_++) \
		for (const struct command *(each) = *list_; (each)->name; (each)++)

const struct command *command_find(command_table table, const char *name);
bool command_admits(const struct command *command, enum caller caller);

/* Its own arguments, and then those that every change takes. NULL has none. */
#define FOR_EACH_ARGUMENT(each, command)                                                   \
	for (const struct argument *(each) = command_next_argument(command, NULL); (each); \
	     (each) = command_next_argument(command, each))

const struct argument *command_next_argument(const struct command *command,
					     const struct argument *after);
/* NULL if it has none of that name. */
const struct argument *command_argument(const struct command *command, const char *name);
/* Refuses, by name, an argument that is unknown, missing, of the wrong type or out of range. */
bool command_check_arguments(const struct command *command, const json_t *arguments,
			     enum caller caller, struct error *error);

static inline bool argument_is_flag(const struct argument *argument)
{
	return !argument->value && !argument->operand;
}

struct argument_label {
	char text[48];
};

/* As the command line has it: "--dry-run", "NAME", "[HOST...]". */
struct argument_label argument_label(const struct argument *argument);
/* Adds an argument from a URL. One that the command lacks is added too, to be refused by name. */
void command_take_argument(const struct command *command, const char *name, const char *text,
			   json_t *arguments);
/* Sets it or, if it repeats, appends to it. */
void argument_store(const struct argument *argument, const char *text, json_t *arguments);
/* The value that a text stands for, as from a command line or a URL. One that makes no sense for
 * the type stays a string, for the check to refuse. */
json_t *argument_from_text(const struct argument *argument, const char *text);
