#include "config.h"

#include "cli/parse.h"
#include "control/client.h"
#include "report/table.h"

#include <errno.h>
#include <string.h>

enum {
	/* Enough digits for any figure, and too few to show the noise of binary fractions. */
	JSON_STYLE = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15),
};

static void print_json(const json_t *value, bool one_line)
{
	json_dumpf(value, stdout, JSON_STYLE | (one_line ? JSON_COMPACT : JSON_INDENT(2)));
	putchar('\n');
}

static void complain(const char *text)
{
	fflush(stdout);
	fputs("ibfm: ", stderr);
	print_lines(stderr, *text ? text : "failed");
}

int cli_fail(const struct cli_call *call, int status, const char *format, ...)
{
	struct error error;

	FORMAT_ARGUMENTS(error.text, format);
	complain(error.text);
	if (call->json)
		cli_print(call, json_pack("{so}", "error", json_text(error.text)));
	return status;
}

void cli_warn(const char *format, ...)
{
	struct error warning;

	FORMAT_ARGUMENTS(warning.text, format);
	fflush(stdout);
	print_line(stderr, TONE_WARNING, "warning: %s", warning.text);
}

const char *cli_text(const struct cli_call *call, const char *key)
{
	return json_string_value(json_object_get(call->arguments, key));
}

void cli_print(const struct cli_call *call, json_t *result)
{
	bool streams = call->command && call->command->print_item;

	if (call->json && (!streams || json_object_size(result)))
		print_json(result, streams);
	else if (!call->json && call->command && call->command->change)
		cli_print_change(call, result);
	else if (!call->json && call->command && call->command->print)
		call->command->print(call, result);
	else if (!call->json)
		print_json_members(stdout, result, "warnings", "error");
	FOR_EACH_JSON (warning, json_object_get(result, "warnings"))
		if (json_is_string(warning))
			cli_warn("%s", json_string_value(warning));
	json_decref(result);
}

static void print_item(void *context, const json_t *item)
{
	const struct cli_call *call = context;

	if (call->json)
		print_json(item, true);
	else
		call->command->print_item(call, item);
	fflush(stdout);
}

/* JSON carries only UTF-8, so other bytes travel in the form in which ibfm shows them. */
static json_t *sendable(const json_t *value)
{
	json_t *copy, *member;
	const char *key;
	size_t index;

	if (json_is_string(value)) {
		copy = json_string(json_string_value(value));
		return copy ? copy : json_text(json_string_value(value));
	}
	copy = json_copy((json_t *)value);
	json_array_foreach (value, index, member)
		json_array_set_new(copy, index, sendable(member));
	json_object_foreach ((json_t *)value, key, member)
		json_object_set_new(copy, key, sendable(member));
	return copy;
}

static json_t *send_request(struct cli_call *call, const char *name, int *status,
			    struct error *error)
{
	const struct command *command = call->command;
	json_auto_t *arguments = !strcmp(name, command->name) ? sendable(call->arguments) : NULL;

	FOR_EACH_ARGUMENT (argument, command)
		if (argument->local)
			json_object_del(arguments, argument->name);

	return control_call(&(struct control_request){ call->socket, name, arguments,
						       command->change ? 0 : command->timeout,
						       command->print_item ? print_item : NULL,
						       call },
			    status, error);
}

/* A daemon of release 0.1.0 passes over what it does not know, and would really make the change. */
static bool daemon_can_dry_run(struct cli_call *call, struct error *error)
{
	json_auto_t *status = send_request(call, "status", &(int){ 0 }, error);
	bool can =
		status && (json_object_get(status, "changes") ||
			   FAIL(error, "the running ibfmd is too old for a dry run; restart it"));

	return can;
}

json_t *cli_ask(struct cli_call *call, const char *request, int *status)
{
	struct error error;
	json_t *result =
		!json_get_flag(call->arguments, "dry_run") || daemon_can_dry_run(call, &error)
			? send_request(call, request, status, &error)
			: NULL;

	if (!result) {
		*status = cli_fail(call, CLI_USAGE, "%s", error.text);
		return NULL;
	}
	if (*status == CLI_OK)
		return result;
	if (call->json || json_object_size(result) > 1u + !!json_object_get(result, "refusal"))
		cli_print(call, json_incref(result));
	complain(json_get_text(result, "error"));
	json_decref(result);
	return NULL;
}

int cli_forward(struct cli_call *call)
{
	int status;
	json_t *result = cli_ask(call, call->command->name, &status);

	if (result)
		cli_print(call, result);
	return status;
}

static int run_command(struct cli_call *call)
{
	json_auto_t *socket = json_incref(json_object_get(call->arguments, "socket"));

	call->socket = json_string_value(socket);
	json_object_del(call->arguments, "socket");
	json_object_del(call->arguments, "json");

	return (call->command->run ? call->command->run : cli_forward)(call);
}

/* What stands where a subcommand should, or NULL. */
static const char *stray_word(const struct cli_call *call)
{
	return json_string_value(json_array_get(json_object_get(call->arguments, "words"), 0));
}

static int dispatch(struct cli_call *call, command_table commands, int argc, char **argv)
{
	const struct command no_command = { .arguments = ARGUMENTS({ "words", .operand = OPTIONAL,
								     .repeats = true }) };
	struct error error;
	const char *word;
	const struct command *command = cli_find_command(commands, &argc, argv, &word);
	bool help = word && !strcmp(word, "help");

	if (help)
		command = cli_find_command(commands, &argc, argv, &word);
	if (word && !cli_has_commands_under(commands, word))
		return cli_fail(call, CLI_USAGE, "unknown command \"%s\"; see ibfm --help", word);

	bool parsed = cli_parse(command ? command : &no_command, &cli_common, argc, argv,
				call->arguments, &error);
	call->json = json_get_flag(call->arguments, "json");
	help |= json_get_flag(call->arguments, "help");
	if (help && command)
		cli_print_help(commands, command);
	else if (help)
		cli_print_overview(commands, word);
	else if (json_get_flag(call->arguments, "version"))
		puts("ibfm " PACKAGE_VERSION);
	else if (!command && parsed && stray_word(call))
		return cli_fail(call, CLI_USAGE, "unknown command \"%s %s\"; see ibfm %s --help",
				word, stray_word(call), word);
	else if (!parsed || !command)
		return cli_fail(call, CLI_USAGE, "%s; see ibfm %s%s--help",
				parsed ? "a command is missing" : error.text,
				command ? command->name
				: word	? word
					: "",
				word ? " " : "");
	else {
		call->command = command;
		return run_command(call);
	}
	return CLI_OK;
}

int cli_main(command_table commands, int argc, char **argv)
{
	struct cli_call call = { .arguments = json_object() };
	int status = argc > 2 && !strcmp(argv[1], "--complete")
			     ? cli_complete(commands, argc - 1, argv + 1)
			     : dispatch(&call, commands, argc, argv);

	json_decref(call.arguments);
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, "ibfm: cannot write the output: %s\n", strerror(errno));
		return status ? status : CLI_BAD;
	}
	return status;
}
