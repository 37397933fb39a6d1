#include "report/table.h"

#include "base/text.h"
#include "fabric/names.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { COLUMN_GAP = 2 };

static bool takes_colour(FILE *out)
{
	const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refused && *refused) && terminal && strcmp(terminal, "dumb") != 0 &&
	       isatty(fileno(out));
}

static void put_toned(FILE *out, enum tone tone, const char *text)
{
	static const char *const codes[] = {
		[TONE_GOOD] = "32", [TONE_WARNING] = "33", [TONE_BAD] = "1;31", [TONE_HEADING] = "1"
	};

	if (tone == TONE_PLAIN)
		fputs(text, out);
	else
		fprintf(out, "\033[%sm%s\033[0m", codes[tone], text);
}

PRINTF_LIKE(1, 0)
static char *format_printable(const char *format, va_list arguments)
{
	SCRATCH_ARENA(scratch);

	return text_printable_copy(arena_vprintf(&scratch, format, arguments));
}

/* Columns on the screen, as the program's locale has it. */
static unsigned screen_width(const char *text)
{
	size_t length = strlen(text);
	SCRATCH wchar_t *wide = NEW_ARRAY(wchar_t, length + 1);
	int width = mbstowcs(wide, text, length) <= length ? wcswidth(wide, length) : -1;

	return width < 0 ? length : (unsigned)width;
}

void table_set_headings(struct table *table, const char *const *headings)
{
	for (table->columns = 0; *headings; headings++) {
		bool right = **headings == '>';

		assert(table->columns < TABLE_MAX_COLUMNS);
		table->to_the_right[table->columns++] = right;
		table_toned_cell(table, TONE_HEADING, "%s", *headings + right);
	}
}

void table_toned_cell(struct table *table, enum tone tone, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	SCRATCH char *text = format_printable(format, arguments);
	va_end(arguments);
	VEC_PUSH(&table->cells, (struct table_cell){ arena_strdup(&table->arena, text),
						     screen_width(text), tone });
}

/* A member's name as people read it. */
static struct name in_words(const char *member, bool capitals)
{
	struct name words;

	snprintf(words.text, sizeof(words.text), "%s", member);
	for (char *at = words.text; *at; at++)
		*at = (char)(*at == '_' ? ' ' : capitals ? toupper((unsigned char)*at) : *at);
	return words;
}

static void put_brief(FILE *out, const json_t *value, bool nested);

static void put_members(FILE *out, const json_t *container)
{
	const char *key, *separator = "";
	json_t *member;
	size_t index;

	json_array_foreach (container, index, member) {
		fputs(index ? ", " : "", out);
		put_brief(out, member, true);
	}
	json_object_foreach ((json_t *)container, key, member) {
		fprintf(out, "%s%s ", separator, in_words(key, false).text);
		put_brief(out, member, true);
		separator = ", ";
	}
}

static void put_brief(FILE *out, const json_t *value, bool nested)
{
	if (json_is_string(value)) {
		fputs(json_string_value(value), out);
	} else if (json_is_integer(value)) {
		fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else if (json_is_real(value)) {
		fprintf(out, "%g", json_real_value(value));
	} else if (json_is_boolean(value)) {
		fputs(json_is_true(value) ? "yes" : "no", out);
	} else if (json_array_size(value) || json_object_size(value)) {
		fputs(nested ? "(" : "", out);
		put_members(out, value);
		fputs(nested ? ")" : "", out);
	} else {
		fputc('-', out);
	}
}

void table_json_cell(struct table *table, const json_t *value)
{
	SCRATCH char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	put_brief(out, value, false);
	fclose(out);
	table_cell(table, "%s", text);
}

void table_print(struct table *table, FILE *out)
{
	unsigned widths[TABLE_MAX_COLUMNS] = { 0 }, columns = MAX(table->columns, 1), blanks = 0;
	bool colour = takes_colour(out);

	for (size_t i = 0; i < table->cells.count; i++)
		widths[i % columns] = MAX(widths[i % columns], table->cells.items[i].width);
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct table_cell *cell = &table->cells.items[i];
		unsigned column = i % columns, spare = widths[column] - cell->width;
		unsigned before = table->to_the_right[column] ? spare : 0;

		/* Blanks wait for text to follow them, so that no line ends in any. */
		blanks = (column ? blanks + COLUMN_GAP : table->indent) + before;
		if (*cell->text) {
			fprintf(out, "%*s", (int)blanks, "");
			put_toned(out, colour ? cell->tone : TONE_PLAIN, cell->text);
			blanks = 0;
		}
		blanks += spare - before;
		if (column == columns - 1 || i == table->cells.count - 1)
			fputc('\n', out);
	}
	VEC_FREE(&table->cells);
	arena_free(&table->arena);
}

void print_json_columns(FILE *out, const json_t *rows, const char *const *members)
{
	struct table table = { 0 };

	for (; members[table.columns]; table.columns++) {
		assert(table.columns < TABLE_MAX_COLUMNS);
		table_toned_cell(&table, TONE_HEADING, "%s",
				 in_words(members[table.columns], true).text);
	}
	FOR_EACH_JSON (row, rows) {
		for (unsigned column = 0; column < table.columns; column++) {
			const json_t *value = json_object_get(row, members[column]);

			table.to_the_right[column] |= json_is_number(value);
			table_json_cell(&table, value);
		}
	}
	table_print(&table, out);
}

void print_json_members_except(FILE *out, const json_t *object, const char *const *left_out)
{
	struct table table = { .columns = 2 };
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)object, key, value) {
		const char *const *match = left_out;

		while (*match && strcmp(*match, key) != 0)
			match++;
		if (*match)
			continue;
		table_cell(&table, "%s", in_words(key, false).text);
		table_json_cell(&table, value);
	}
	table_print(&table, out);
}

void print_line(FILE *out, enum tone tone, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	SCRATCH char *text = format_printable(format, arguments);
	va_end(arguments);
	put_toned(out, tone != TONE_PLAIN && takes_colour(out) ? tone : TONE_PLAIN, text);
	fputc('\n', out);
}

void print_lines(FILE *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		print_line(out, TONE_PLAIN, "%.*s", (int)length, text);
		text += length + (text[length] == '\n');
	}
}

enum tone severity_tone(const char *severity)
{
	if (!strcmp(severity, "error"))
		return TONE_BAD;
	return strcmp(severity, "warning") ? TONE_PLAIN : TONE_WARNING;
}
