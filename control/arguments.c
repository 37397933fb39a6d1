/* Holding a call's arguments against its command's row. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/command.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct argument_label argument_label(const struct argument *argument)
{
	struct argument_label label;
	bool optional = argument->operand == OPTIONAL;

	snprintf(label.text, sizeof(label.text), "%s%s%s%s",
		 !argument->operand ? "--"
		 : optional	    ? "["
				    : "",
		 argument->name, argument->operand && argument->repeats ? "..." : "",
		 optional ? "]" : "");
	for (char *at = label.text; *at; at++)
		*at = argument->operand ? toupper(*at) : *at == '_' ? '-' : *at;
	return label;
}

json_t *argument_from_text(const struct argument *argument, const char *text)
{
	uint64_t integer;
	char *end;
	double real = strtod(text, &end);

	if (argument_is_flag(argument) &&
	    (!*text || !strcasecmp(text, "true") || !strcmp(text, "1")))
		return json_true();
	if (argument_is_flag(argument) && (!strcasecmp(text, "false") || !strcmp(text, "0")))
		return json_false();
	if (argument->type == ARGUMENT_INTEGER && text_to_u64(text, &integer) &&
	    integer <= INT64_MAX)
		return json_integer(integer);
	if (argument->type == ARGUMENT_REAL && end != text && !*end && isfinite(real))
		return json_real(real);
	return json_string_nocheck(text); /* a file's name need not be UTF-8 */
}

void argument_store(const struct argument *argument, const char *text, json_t *arguments)
{
	json_t *value = argument_from_text(argument, text ? text : "");

	if (argument->repeats && !json_object_get(arguments, argument->name))
		json_object_set_new(arguments, argument->name, json_array());
	if (argument->repeats)
		json_array_append_new(json_object_get(arguments, argument->name), value);
	else
		json_object_set_new(arguments, argument->name, value);
}

void command_take_argument(const struct command *command, const char *name, const char *text,
			   json_t *arguments)
{
	const struct argument *argument = command_argument(command, name);

	if (argument)
		argument_store(argument, text, arguments);
	else
		json_object_set_new(arguments, name, json_null());
}

static bool is_choice(const struct argument *argument, const json_t *value, struct error *expected)
{
	for (const char *const *choice = argument->choices; *choice; choice++) {
		if (json_is_string(value) && !strcasecmp(*choice, json_string_value(value)))
			return true;
		error_set(expected, "%s%s%s", expected->text,
			  choice == argument->choices ? ""
			  : choice[1]		      ? ", "
						      : " or ",
			  *choice);
	}
	return false;
}

/* If not, `expected` says what would do. */
static bool suits(const struct argument *argument, const json_t *value, struct error *expected)
{
	json_int_t integer = json_is_integer(value) ? json_integer_value(value) : -1;

	expected->text[0] = '\0';
	if (argument_is_flag(argument))
		return json_is_boolean(value) || FAIL(expected, "true or false");
	if (argument->choices)
		return is_choice(argument, value, expected);
	if (argument->type == ARGUMENT_REAL)
		return json_is_number(value) || FAIL(expected, "a number");
	if (argument->type != ARGUMENT_INTEGER)
		return json_is_string(value) || FAIL(expected, "a text");
	if (!argument->most)
		return integer >= 0 || FAIL(expected, "a whole number");
	return (integer >= argument->least && integer <= argument->most) ||
	       FAIL(expected, "%s%lld to %lld%s%s", argument->unit ? "" : "a whole number from ",
		    argument->least, argument->most, argument->unit ? " " : "",
		    argument->unit ? argument->unit : "");
}

static bool refuse_value(const char *label, const char *expected, const json_t *value,
			 struct error *error)
{
	SCRATCH char *shown = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);

	error_set(error, shown ? "%s takes %s, not %.100s" : "%s takes %s, not \"%.100s\"", label,
		  expected, shown ? shown : json_string_value(value));
	return false;
}

static bool check_value(const struct command *command, const struct argument *argument,
			const json_t *value, const char *label, struct error *error)
{
	struct error expected;

	if (!suits(argument, value, &expected))
		return refuse_value(label, expected.text, value, error);
	/* A script's unset variable must not pass for "any". */
	return json_string_length(value) || !argument->operand ||
	       (argument->operand == OPTIONAL && !command->change) ||
	       FAIL(error, "%s is empty", label);
}

static bool check_argument(const struct command *command, const struct argument *argument,
			   const json_t *value, enum caller caller, struct error *error)
{
	struct argument_label label = argument_label(argument);

	if (caller != CALLER_CLI)
		snprintf(label.text, sizeof(label.text), "\"%s\"", argument->name);
	if (!value || (argument->repeats && json_is_array(value) && !json_array_size(value)))
		return argument->operand != REQUIRED || FAIL(error, "%s is missing", label.text);
	if (argument->local && caller != CALLER_CLI)
		return FAIL(error, "%s is only for the command line", label.text);
	if (argument->not_over_http && caller_is_remote(caller))
		return FAIL(error, "%s cannot be given over HTTP", label.text);
	if (!argument->repeats)
		return check_value(command, argument, value, label.text, error);
	FOR_EACH_JSON (item, value)
		if (!check_value(command, argument, item, label.text, error))
			return false;
	return json_is_array(value) || refuse_value(label.text, "an array", value, error);
}

bool command_check_arguments(const struct command *command, const json_t *arguments,
			     enum caller caller, struct error *error)
{
	const char *name;
	json_t *value;

	json_object_foreach ((json_t *)arguments, name, value)
		if (!command_argument(command, name))
			return FAIL(error, "%s has no argument \"%.100s\"", command->name, name);
	FOR_EACH_ARGUMENT (argument, command)
		if (!check_argument(command, argument, json_object_get(arguments, argument->name),
				    caller, error))
			return false;
	return !json_get_flag(arguments, "wait") || !json_get_flag(arguments, "no_wait") ||
	       FAIL(error, "give either --wait or --no-wait");
}
