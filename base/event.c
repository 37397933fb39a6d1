#include "base/event.h"

#include <stdarg.h>
#include <stdio.h>

void event_emit(const struct event_sink *sink, struct event event, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	event.text = text;
	log_message(event.level, "%s", text);
	if (sink->listen)
		sink->listen(sink->context, &event);
}
