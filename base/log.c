#include "base/log.h"

#include "base/text.h"

#include <stdio.h>

enum { LINE_BYTES = 4096 };

static void to_standard_error(UNUSED void *context, enum log_level level, const char *line)
{
	if (level == LOG_LEVEL_INFO)
		fprintf(stderr, "%s\n", line);
	else
		fprintf(stderr, "%s: %s\n", log_level_name(level), line);
}

static log_sink_fn *log_sink = to_standard_error;
static void *log_context;
static enum log_level threshold = LOG_LEVEL_INFO;

void log_set_sink(log_sink_fn *sink, void *context)
{
	log_sink = sink ? sink : to_standard_error;
	log_context = context;
}

void log_set_threshold(enum log_level level)
{
	threshold = level;
}

const char *log_level_name(enum log_level level)
{
	static const char *const names[] = { "debug", "info", "warning", "error" };

	return names[level];
}

void log_message(enum log_level level, const char *format, ...)
{
	char raw[LINE_BYTES], line[LINE_BYTES];

	if (level < threshold)
		return;
	FORMAT_ARGUMENTS(raw, format);
	log_sink(log_context, level, text_printable(line, sizeof(line), raw));
}
