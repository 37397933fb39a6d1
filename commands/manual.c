/* Writes the COMMANDS section of ibfm(1) from the command tables, so the two cannot differ. */
#include "cli/parse.h"
#include "commands/commands.h"

#include <stdio.h>
#include <string.h>

static void put_escaped(const char *text, size_t length)
{
	for (; length; text++, length--) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else if (*text != '`')
			putchar(*text);
	}
}

static void put_text(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	put_escaped(text, strlen(text));
	fputs(after, stdout);
}

/* A line that starts with a space keeps its place; an empty one ends a paragraph. */
static void put_paragraphs(const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		fputs(!length ? ".sp" : *text == ' ' ? ".br\n\\&" : "\\&", stdout);
		put_escaped(text, length);
		putchar('\n');
		text += length + (text[length] == '\n');
	}
}

static void put_option(const struct argument *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	put_text("\\fB", argument_label(option).text, "\\fR");
	if (option->value)
		put_text(" \\fI", option->value, "\\fR");
	put_text("\n\\&", option->help, "\n");
}

static void put_command(const struct command *command)
{
	put_text(".SS ibfm ", command->name, "");
	put_text("\\fI", cli_operands(command).text, "\\fR");
	put_text("\n\\&", command->summary, "\n");
	if (command->details) {
		puts(".PP");
		put_paragraphs(command->details);
	}
	if (command->change) {
		puts(".PP");
		put_paragraphs(cli_rules(command).text);
	}
	FOR_EACH_OPTION (option, command)
		put_option(option);
}

int main(void)
{
	FOR_EACH_COMMAND (command, all_commands)
		if (command->summary)
			put_command(command);
	return fflush(stdout) != 0;
}
