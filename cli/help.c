/* --help, from the rows of the table. */
#include "cli/parse.h"
#include "report/table.h"

#include <string.h>

enum { INDENT = 2 };

struct error cli_operands(const struct command *command)
{
	struct error operands = { "" };

	FOR_EACH_ARGUMENT (argument, command)
		if (argument->operand)
			error_set(&operands, "%s %s", operands.text, argument_label(argument).text);
	return operands;
}

struct error cli_rules(const struct command *command)
{
	struct error rules = { "" };

	if (command->change)
		error_set(&rules,
			  "It ends when %s, unless %s is given. A wait fails after %u s.\n%s%s",
			  command->waits ? "the fabric holds the change" : "the change is stored",
			  command->waits ? "--no-wait" : "--wait", command->timeout,
			  command->needs >= NEEDS_MASTER ? "Only the master takes it. " : "",
			  command->while_frozen ? "A freeze does not stop it."
						: "A freeze refuses it.");
	return rules;
}

static void add_option_rows(struct table *table, const struct command *command)
{
	FOR_EACH_OPTION (option, command) {
		char letter[] = { '-', option->letter, ',', '\0' };

		table_cell(table, "%-3s %s%s%s", option->letter ? letter : "",
			   argument_label(option).text, option->value ? " " : "",
			   option->value ? option->value : "");
		table_cell(table, "%s", option->help);
	}
}

void cli_print_options(const struct command *command, const struct command *common)
{
	struct table table = { .columns = 2, .indent = INDENT };

	puts("\nOptions:");
	add_option_rows(&table, command);
	add_option_rows(&table, common);
	table_print(&table, stdout);
}

static void print_commands(command_table commands, const char *word, const struct command *except)
{
	struct table table = { .columns = 2, .indent = INDENT };

	FOR_EACH_COMMAND (each, commands) {
		if (each == except || !each->summary || (word && !cli_command_is_under(each, word)))
			continue;
		table_cell(&table, "%s", each->name);
		table_cell(&table, "%s", each->summary);
	}
	if (table.cells.count)
		puts("\nCommands:");
	table_print(&table, stdout);
}

void cli_print_overview(command_table commands, const char *word)
{
	puts("Usage: ibfm [--socket PATH] COMMAND [ARGUMENT...] [--json]\n\n"
	     "Inspects and steers an InfiniBand fabric and its manager, ibfmd.");
	print_commands(commands, word, NULL);
	cli_print_options(NULL, &cli_common);
	puts("\n`ibfm COMMAND --help` describes a command.\n"
	     "Exit status: 0 fine, 1 the thing examined is bad, 2 wrong usage or nothing to talk "
	     "to.");
}

void cli_print_help(command_table commands, const struct command *command)
{
	printf("Usage: ibfm %s [OPTION...]%s\n\n  %s\n", command->name, cli_operands(command).text,
	       command->summary);
	if (command->details) {
		putchar('\n');
		print_lines(stdout, command->details);
	}
	if (command->change)
		printf("\n%s\n", cli_rules(command).text);
	if (!strchr(command->name, ' '))
		print_commands(commands, command->name, command);
	cli_print_options(command, &cli_common);
}
