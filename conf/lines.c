#include "conf/lines.h"

#include <ctype.h>

struct line_reader line_reader_start(const struct policy_source *source)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t length = strlen(byte_order_mark);

	return (struct line_reader){
		.rest = source->bytes +
			(strncmp(source->bytes, byte_order_mark, length) ? 0 : length),
		.place.file = source->path,
	};
}

char *line_reader_next(struct line_reader *lines)
{
	while (*lines->rest) {
		const char *start = lines->rest + strspn(lines->rest, " \t");
		size_t length = strcspn(start, "\r\n");
		const char *end = start + length;

		lines->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
		lines->place.line++;
		while (length && isspace((unsigned char)start[length - 1]))
			length--;
		if (!length || *start == '#')
			continue;
		free(lines->line);
		return lines->line = allocated(strndup(start, length));
	}
	return NULL;
}

void line_reader_free(struct line_reader *lines)
{
	free(lines->line);
}

bool source_is_blank(const struct policy_source *source)
{
	struct line_reader lines = line_reader_start(source);
	bool blank = !line_reader_next(&lines);

	line_reader_free(&lines);
	return blank;
}
