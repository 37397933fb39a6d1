/* A table of text cells, from CSV. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct sheet_row {
	unsigned line; /* of the file, on which it starts */
	size_t first, count;
};

struct sheet {
	VEC(const char *) cells;    /* without the blanks around them */
	VEC(struct sheet_row) rows; /* only those that have some text */
	unsigned unfinished_line;   /* where a quote opens that never closes, or 0 */
	struct arena arena;
};

struct sheet sheet_parse(const char *text, char separator);
void sheet_free(struct sheet *sheet);

/* "" for a column that the row does not have. */
static inline const char *sheet_cell(const struct sheet *sheet, const struct sheet_row *row,
				     size_t column)
{
	return column < row->count ? sheet->cells.items[row->first + column] : "";
}
