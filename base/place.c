#include "base/place.h"

struct place_text place_prefix(struct place place)
{
	struct place_text prefix = { "" };

	if (place.file && place.column)
		snprintf(prefix.text, sizeof(prefix.text), "%.400s:%u:%u: ", place.file, place.line,
			 place.column);
	else if (place.file)
		snprintf(prefix.text, sizeof(prefix.text), "%.400s:%u: ", place.file, place.line);
	return prefix;
}

void error_set_at(struct error *error, struct place place, const char *format, ...)
{
	struct error cause;

	FORMAT_ARGUMENTS(cause.text, format);
	error_set(error, "%s%s", place_prefix(place).text, cause.text);
}
