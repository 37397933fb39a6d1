#include "cli/parse.h"

#include "base/arena.h"
#include "base/vec.h"

#include <getopt.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

static const struct argument common_options[] = {
	{ "json", .help = "print JSON" },
	{ "socket", "PATH", "the daemon's control socket (default: that of the running daemon)" },
	{ "help", .help = "show this help", .letter = 'h' },
	{ "version", .help = "show the version" },
	{ 0 },
};
const struct command cli_common = { .arguments = common_options };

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

bool cli_command_is_under(const struct command *command, const char *words)
{
	size_t length = strlen(words);

	return command->summary && !strncmp(command->name, words, length) &&
	       (!command->name[length] || command->name[length] == ' ');
}

bool cli_has_commands_under(command_table commands, const char *words)
{
	FOR_EACH_COMMAND (each, commands)
		if (cli_command_is_under(each, words))
			return true;
	return false;
}

const struct command *cli_find_command(command_table commands, int *argc, char **argv,
				       const char **words)
{
	static struct error taken;
	struct error longer;

	*words = NULL;
	for (int at; (at = next_word(*argc, argv, 1)) < *argc; *words = taken.text) {
		error_set(&longer, "%s%s%s", *words ? *words : "", *words ? " " : "", argv[at]);
		if (*words && !cli_has_commands_under(commands, longer.text))
			break;
		taken = longer;
		remove_word(argc, argv, at);
	}
	return *words && cli_has_commands_under(commands, *words) ? command_find(commands, *words)
								  : NULL;
}

struct option_table {
	VEC(const struct argument *) options;
	VEC(struct option) longs;
	VEC(char) shorts;
	struct arena arena;
};

static void add_options(struct option_table *table, const struct command *command)
{
	FOR_EACH_OPTION (option, command) {
		int code = option->letter ? option->letter
					  : FIRST_LONG_CODE + (int)table->options.count;

		VEC_PUSH(&table->options, option);
		VEC_PUSH(&table->longs,
			 (struct option){ arena_strdup(&table->arena,
						       argument_label(option).text + strlen("--")),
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
			if (table->longs.items[i].val == code)
				argument_store(table->options.items[i], optarg, arguments);
	}
	return true;
}

static bool read_operands(const struct command *command, char **word, char **end, json_t *arguments,
			  struct error *error)
{
	FOR_EACH_ARGUMENT (argument, command)
		for (bool takes = argument->operand; takes && word < end; takes = argument->repeats)
			argument_store(argument, *word++, arguments);
	return word == end || FAIL(error, "unexpected argument \"%s\"", *word);
}

static bool check(const struct command *command, const struct command *common,
		  const json_t *arguments, struct error *error)
{
	json_auto_t *own = json_copy((json_t *)arguments);

	FOR_EACH_OPTION (option, common)
		json_object_del(own, option->name);

	return command_check_arguments(command, own, CALLER_CLI, error);
}

bool cli_parse(const struct command *command, const struct command *common, int argc, char **argv,
	       json_t *arguments, struct error *error)
{
	struct option_table table = { 0 };

	VEC_PUSH(&table.shorts, ':');
	add_options(&table, command);
	add_options(&table, common);
	VEC_PUSH(&table.shorts, '\0');
	VEC_PUSH(&table.longs, (struct option){ 0 });

	bool read = read_options(&table, argc, argv, arguments, error);
	VEC_FREE(&table.options);
	VEC_FREE(&table.longs);
	VEC_FREE(&table.shorts);
	arena_free(&table.arena);
	if (!read || json_get_flag(arguments, "help") || json_get_flag(arguments, "version"))
		return read;
	return read_operands(command, argv + optind, argv + argc, arguments, error) &&
	       check(command, common, arguments, error);
}
