#include "base/event.h"

void event_emit(const struct event_sink *sink, struct event event, const char *format, ...)
{
	char text[2048];

	FORMAT_ARGUMENTS(text, format);
	event.text = text;
	log_message(event.level, "%s", text);
	if (sink->listen)
		sink->listen(sink->context, &event);
}
