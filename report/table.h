/* Text for people: aligned tables and lines. Everything is made printable on the way out, so
 * callers pass node descriptions as they are. Colour appears only on a terminal.
 *
 *	struct table table = { 0 };
 *	table_headings(&table, "NODE", ">PORT", "STATE");     ">" aligns a column to the right
 *	table_cell(&table, "%s", name);
 *	table_cell(&table, "%d", port);
 *	table_toned_cell(&table, TONE_BAD, "down");           rows fill from left to right
 *	table_print(&table, stdout);
 */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "base/vec.h"

#include <stdio.h>

enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD, TONE_HEADING };

enum { TABLE_MAX_COLUMNS = 24 };

struct table_cell {
	const char *text;
	unsigned width;
	enum tone tone;
};

struct table {
	unsigned columns; /* set it directly for a table without headings */
	unsigned indent;
	bool to_the_right[TABLE_MAX_COLUMNS];
	VEC(struct table_cell) cells;
	struct arena arena;
};

#define table_headings(table, ...) table_set_headings(table, (const char *[]){ __VA_ARGS__, NULL })
void table_set_headings(struct table *table, const char *const *headings);

#define table_cell(table, ...) table_toned_cell(table, TONE_PLAIN, __VA_ARGS__)
void table_toned_cell(struct table *table, enum tone tone, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Any JSON value in brief: "-" for NULL, "yes" and "no", "a, b" and "key value, key value". */
void table_json_cell(struct table *table, const json_t *value);
/* Writes the table and frees it. */
void table_print(struct table *table, FILE *out);

/* An array of objects as a table of the named members, each headed by its name in capitals. */
#define print_json_table(out, rows, ...) \
	print_json_columns(out, rows, (const char *[]){ __VA_ARGS__, NULL })
void print_json_columns(FILE *out, const json_t *rows, const char *const *members);

/* An object's members as a list of names and values, without those that are named. */
#define print_json_members(out, object, ...) \
	print_json_members_except(out, object, (const char *[]){ __VA_ARGS__, NULL })
void print_json_members_except(FILE *out, const json_t *object, const char *const *left_out);

/* One line; the newline is added. */
void print_line(FILE *out, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
/* Text of several lines, each made printable. */
void print_lines(FILE *out, const char *text);
/* The tone for a log_level_name(). */
enum tone severity_tone(const char *severity);
