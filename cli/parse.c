#include "cli/parse.h"

#include "base/text.h"
#include "base/vec.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <string.h>

enum { KEY_BYTES = 64, FIRST_LONG_CODE = 256 };

const struct cli_option cli_common_options[] = {
	{ "json", .help = "print JSON" },
	{ "socket", "PATH", "the daemon's control socket (default: that of the running daemon)" },
	{ "help", .help = "show this help", .letter = 'h' },
	{ "version", .help = "show the version" },
	{ 0 },
};

struct key {
	char text[KEY_BYTES];
};

static struct key key_of(const char *name, size_t length)
{
	struct key key = { 0 };

	for (size_t i = 0; i < length && i < KEY_BYTES - 1; i++)
		key.text[i] =
			isalnum((unsigned char)name[i]) ? tolower((unsigned char)name[i]) : '_';
	return key;
}

/* The index of the next word from `at` on that is not one of the common options, or argc. */
static int next_word(int argc, char **argv, int at)
{
	for (; at < argc && argv[at][0] == '-'; at++)
		if (!strcmp(argv[at], "--socket"))
			at++;
	return MIN(at, argc);
}

static void remove_word(int *argc, char **argv, int at)
{
	memmove(argv + at, argv + at + 1, (--*argc - at) * sizeof(*argv));
}

bool cli_command_is_under(const struct cli_command *command, const char *word)
{
	size_t length = strcspn(command->name, " ");

	return strlen(word) == length && !strncmp(command->name, word, length);
}

const struct cli_command *cli_find_command(const struct cli_command *const *lists, int *argc,
					   char **argv, const char **word)
{
	const struct cli_command *found = NULL;
	int first = next_word(*argc, argv, 1), second = next_word(*argc, argv, first + 1);

	*word = first < *argc ? argv[first] : NULL;
	if (!*word)
		return NULL;
	remove_word(argc, argv, first);
	second--;
	for (; *lists; lists++) {
		for (const struct cli_command *each = *lists; each->name; each++) {
			const char *subcommand = strchr(each->name, ' ');

			if (!cli_command_is_under(each, *word))
				continue;
			if (!subcommand) {
				found = each;
			} else if (second < *argc && !strcmp(subcommand + 1, argv[second])) {
				remove_word(argc, argv, second);
				return each;
			}
		}
	}
	return found;
}

static json_t *value_of(const struct cli_option *option, const char *text, struct error *error)
{
	uint64_t integer;
	char *end;

	if (!option->value)
		return json_true();
	if (option->type == CLI_INTEGER) {
		if (text_to_u64(text, &integer) && integer <= INT64_MAX)
			return json_integer(integer);
		error_set(error, "--%s takes a whole number, not \"%s\"", option->name, text);
		return NULL;
	}
	if (option->type == CLI_REAL) {
		double real = strtod(text, &end);

		if (end != text && !*end && isfinite(real))
			return json_real(real);
		error_set(error, "--%s takes a number, not \"%s\"", option->name, text);
		return NULL;
	}
	return json_string_nocheck(text); /* a file's name need not be UTF-8 */
}

static bool store_option(const struct cli_option *option, const char *text, json_t *arguments,
			 struct error *error)
{
	struct key key = key_of(option->name, strlen(option->name));
	json_t *value = value_of(option, text, error);

	if (!value)
		return false;
	if (option->type != CLI_LIST)
		return !json_object_set_new(arguments, key.text, value);
	if (!json_object_get(arguments, key.text))
		json_object_set_new(arguments, key.text, json_array());
	return !json_array_append_new(json_object_get(arguments, key.text), value);
}

struct option_table {
	VEC(const struct cli_option *) options;
	VEC(struct option) longs;
	VEC(char) shorts;
};

static void add_options(struct option_table *table, const struct cli_option *option)
{
	for (; option && option->name; option++) {
		int code = option->letter ? option->letter
					  : FIRST_LONG_CODE + (int)table->options.count;

		VEC_PUSH(&table->options, option);
		VEC_PUSH(&table->longs,
			 (struct option){ option->name,
					  option->value ? required_argument : no_argument, NULL,
					  code });
		if (option->letter)
			VEC_PUSH(&table->shorts, option->letter);
		if (option->letter && option->value)
			VEC_PUSH(&table->shorts, ':');
	}
}

static bool read_options(const struct option_table *table, int argc, char **argv, json_t *arguments,
			 struct error *error)
{
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, table->shorts.items, table->longs.items, NULL)) >=
	       0) {
		if (code == ':')
			return FAIL(error, "%s needs a value", argv[optind - 1]);
		if (code == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			return FAIL(error, "unknown option -%c", optopt);
		if (code == '?')
			return FAIL(error, "unknown option %s", argv[optind - 1]);
		for (size_t i = 0; i < table->options.count; i++)
			if (table->longs.items[i].val == code &&
			    !store_option(table->options.items[i], optarg, arguments, error))
				return false;
	}
	return true;
}

static bool read_operands(const char *pattern, char **word, char **end, json_t *arguments,
			  struct error *error)
{
	while (pattern && *pattern) {
		size_t length = strcspn(pattern, " ");
		bool optional = *pattern == '[', repeats = memmem(pattern, length, "...", 3);
		struct key key = key_of(pattern + optional, strcspn(pattern + optional, " .[]:"));

		if (word == end && !optional)
			return FAIL(error, "%.*s is missing", (int)length, pattern);
		if (repeats) {
			json_t *list = json_array();

			while (word < end)
				json_array_append_new(list, json_string_nocheck(*word++));
			json_object_set_new(arguments, key.text, list);
		} else if (word < end) {
			json_object_set_new(arguments, key.text, json_string_nocheck(*word++));
		}
		pattern += length + (pattern[length] == ' ');
	}
	return word == end || FAIL(error, "unexpected argument \"%s\"", *word);
}

bool cli_parse(const struct cli_command *command, int argc, char **argv, json_t *arguments,
	       struct error *error)
{
	struct option_table table = { 0 };

	VEC_PUSH(&table.shorts, ':');
	add_options(&table, command->options);
	add_options(&table, cli_common_options);
	VEC_PUSH(&table.shorts, '\0');
	VEC_PUSH(&table.longs, (struct option){ 0 });

	bool read = read_options(&table, argc, argv, arguments, error);
	VEC_FREE(&table.options);
	VEC_FREE(&table.longs);
	VEC_FREE(&table.shorts);
	if (!read || json_get_flag(arguments, "help") || json_get_flag(arguments, "version"))
		return read;
	return read_operands(command->operands, argv + optind, argv + argc, arguments, error);
}
