#include "conf/lines.h"

#include "base/text.h"

struct line line_before_first(const struct policy_source *source)
{
	return (struct line){ .place.file = source->path,
			      .rest = source->bytes + text_byte_order_mark(source->bytes) };
}

bool line_next(struct line *line)
{
	while (*line->rest) {
		const char *start = line->rest + strspn(line->rest, " \t");
		const char *end = start + strcspn(start, "\r\n");

		line->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
		line->place.line++;
		free(line->text);
		line->text = allocated(strndup(start, end - start));
		if (*text_trim(line->text) && *start != '#')
			return true;
	}
	return false;
}

void line_free(struct line *line)
{
	free(line->text);
}

bool source_is_blank(const struct policy_source *source)
{
	FOR_EACH_LINE (line, source)
		return false;
	return true;
}
