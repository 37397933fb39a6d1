#include "cli/parse.h"

#include "report/table.h"
#include "tests/support/test.h"

#include <locale.h>

static const struct command commands[] = {
	{ .name = "things",
	  .summary = "list them",
	  .arguments = ARGUMENTS({ "name", .operand = OPTIONAL }, { "dry_run" },
				 { "count", "N", .type = ARGUMENT_INTEGER, .letter = 'n' },
				 { "fail", "NODE", .repeats = true }) },
	{ .name = "things add",
	  .summary = "add to one",
	  .arguments = ARGUMENTS(
		  { "name", .operand = REQUIRED },
		  { "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true }) },
	{ 0 },
};

/* The command and its arguments, or else the error. */
static const char *parsed(const char *line)
{
	static struct error result;
	char *words = xasprintf("ibfm %s", line), *rest = words, *argv[20];
	json_t *arguments = json_object();
	const char *word;
	int argc = 0;

	while (rest)
		argv[argc++] = strsep(&rest, " ");

	const struct command *command =
		cli_find_command((const struct command *[]){ commands, NULL }, &argc, argv, &word);
	if (!command) {
		error_set(&result, "no command %s", word);
	} else if (cli_parse(command, &cli_common, argc, argv, arguments, &result)) {
		char *text = json_dumps(arguments, JSON_COMPACT | JSON_SORT_KEYS);

		error_set(&result, "%s %s", command->name, text);
		free(text);
	}
	json_decref(arguments);
	free(words);
	return result.text;
}

TEST(command_lines_become_arguments)
{
	static const char *const cases[][2] = {
		{ "things", "things {}" },
		{ "--socket add things --dry-run x",
		  "things {\"dry_run\":true,\"name\":\"x\",\"socket\":\"add\"}" },
		{ "things -n 0x10 --fail a --fail=b",
		  "things {\"count\":16,\"fail\":[\"a\",\"b\"]}" },
		{ "things --json add x a -- -b",
		  "things add {\"host\":[\"a\",\"-b\"],\"json\":true,\"name\":\"x\"}" },
		{ "things add --help", "things add {\"help\":true}" },
		{ "things add x", "HOST... is missing" },
		{ "things x y", "unexpected argument \"y\"" },
		{ "things --count", "--count needs a value" },
		{ "things --count -1", "--count takes a whole number, not \"-1\"" },
		{ "things --colour", "unknown option --colour" },
		{ "things -xn", "unknown option -x" },
		{ "thing", "no command thing" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		ck_assert_str_eq(parsed(cases[i][0]), cases[i][1]);
}

TEST(tables_align_by_what_the_screen_shows)
{
	struct table table = { 0 };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	setlocale(LC_CTYPE, "C.UTF-8");
	table_headings(&table, "NODE", ">PORT", "NOTE");
	table_cell(&table, "\xe8\xa8\x88\xc3\xa9");
	table_cell(&table, "%d", 7);
	table_cell(&table, "%s", "");
	table_toned_cell(&table, TONE_BAD, "a\033b");
	table_cell(&table, "%d", 12);
	table_cell(&table, "x\ny");
	table_print(&table, out);
	fclose(out);
	ck_assert_str_eq(text, "NODE    PORT  NOTE\n"
			       "\xe8\xa8\x88\xc3\xa9        7\n"
			       "a\\x1bb    12  x\\x0ay\n");
	free(text);
}
