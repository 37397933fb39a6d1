#include "report/sheet.h"

#include "base/text.h"

#include <csv.h>
#include <string.h>

static const char no_break_space[] = "\xc2\xa0";

struct parse {
	struct sheet sheet;
	struct sheet_row row;
	bool has_text;
	unsigned line;
};

static char *trimmed(char *text)
{
	for (char *at = text; (at = strstr(at, no_break_space));) {
		*at = ' ';
		memmove(at + 1, at + 2, strlen(at + 2) + 1);
	}
	return text_trim(text);
}

static void on_cell(void *text, size_t length, void *context)
{
	struct parse *parse = context;
	char *cell = trimmed(
		arena_printf(&parse->sheet.arena, "%.*s", (int)length, length ? (char *)text : ""));

	VEC_PUSH(&parse->sheet.cells, cell);
	parse->row.count++;
	parse->has_text |= *cell != '\0';
}

static void on_row(UNUSED int ending, void *context)
{
	struct parse *parse = context;

	if (parse->has_text)
		VEC_PUSH(&parse->sheet.rows, parse->row);
	parse->row = (struct sheet_row){ parse->line + 1, parse->sheet.cells.count };
	parse->has_text = false;
}

struct sheet sheet_parse(const char *text, char separator)
{
	struct parse parse = { .row.line = 1 };
	struct csv_parser parser;
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";

	csv_init(&parser, CSV_REPALL_NL | CSV_STRICT_FINI);
	csv_set_delim(&parser, separator);
	/* Line by line, since the library does not count them. */
	for (size_t length; *text; text += length) {
		length = strcspn(text, line_end);
		length += text[length] != '\0';
		parse.line++;
		csv_parse(&parser, text, length, on_cell, on_row, &parse);
	}
	csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
	if (csv_fini(&parser, on_cell, on_row, &parse))
		parse.sheet.unfinished_line = parse.row.line;
	csv_free(&parser);
	return parse.sheet;
}

void sheet_free(struct sheet *sheet)
{
	VEC_FREE(&sheet->cells);
	VEC_FREE(&sheet->rows);
	arena_free(&sheet->arena);
}
