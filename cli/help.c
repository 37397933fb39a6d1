#include "cli/parse.h"
#include "report/table.h"

#include <string.h>

enum { INDENT = 2 };

static void add_option_rows(struct table *table, const struct cli_option *option)
{
	for (; option && option->name; option++) {
		char letter[] = { '-', option->letter, ',', '\0' };

		table_cell(table, "%-3s --%s%s%s", option->letter ? letter : "", option->name,
			   option->value ? " " : "", option->value ? option->value : "");
		table_cell(table, "%s", option->help ? option->help : "");
	}
}

static void print_options(const struct cli_option *own)
{
	struct table table = { .columns = 2, .indent = INDENT };

	puts("\nOptions:");
	add_option_rows(&table, own);
	add_option_rows(&table, cli_common_options);
	table_print(&table, stdout);
}

static void print_commands(const struct cli_command *const *lists, const char *word,
			   const struct cli_command *except)
{
	struct table table = { .columns = 2, .indent = INDENT };

	for (; *lists; lists++) {
		for (const struct cli_command *each = *lists; each->name; each++) {
			if (each == except || (word && !cli_command_is_under(each, word)))
				continue;
			table_cell(&table, "%s", each->name);
			table_cell(&table, "%s", each->summary);
		}
	}
	if (table.cells.count)
		puts("\nCommands:");
	table_print(&table, stdout);
}

void cli_print_overview(const struct cli_command *const *lists, const char *word)
{
	puts("Usage: ibfm [--socket PATH] COMMAND [ARGUMENT...] [--json]\n\n"
	     "Inspects and steers an InfiniBand fabric and its manager, ibfmd.");
	print_commands(lists, word, NULL);
	print_options(NULL);
	puts("\n`ibfm COMMAND --help` describes a command.\n"
	     "Exit status: 0 fine, 1 the thing examined is bad, 2 wrong usage or nothing to talk "
	     "to.");
}

void cli_print_help(const struct cli_command *const *lists, const struct cli_command *command)
{
	printf("Usage: ibfm %s [OPTION...]%s%s\n\n  %s\n", command->name,
	       command->operands ? " " : "", command->operands ? command->operands : "",
	       command->summary);
	if (command->details) {
		putchar('\n');
		print_lines(stdout, command->details);
	}
	if (!strchr(command->name, ' '))
		print_commands(lists, command->name, command);
	print_options(command->options);
}
