/* Writes the COMMANDS section of ibfm(1) from the command tables, so the two cannot differ. */
#include "cli/commands.h"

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

static void put_option(const struct cli_option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	put_text("\\fB\\-\\-", option->name, "\\fR");
	if (option->value)
		put_text(" \\fI", option->value, "\\fR");
	put_text("\n\\&", option->help ? option->help : "", "\n");
}

static void put_command(const struct cli_command *command)
{
	put_text(".SS ibfm ", command->name, "");
	if (command->operands)
		put_text(" \\fI", command->operands, "\\fR");
	put_text("\n\\&", command->summary, "\n");
	if (command->details) {
		puts(".PP");
		put_paragraphs(command->details);
	}
	for (const struct cli_option *option = command->options; option && option->name; option++)
		put_option(option);
}

int main(void)
{
	for (const struct cli_command *const *list = all_commands; *list; list++)
		for (const struct cli_command *command = *list; command->name; command++)
			put_command(command);
	return fflush(stdout) != 0;
}
