/* The log: one unbuffered line for each message, from any thread. Every line is made printable,
 * so callers pass node descriptions as they are. */
#pragma once

#include "base/util.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };

typedef void log_sink_fn(void *context, enum log_level level, const char *line);

/* Both are set before threads start. The default is standard error, from LOG_LEVEL_INFO up. */
void log_set_sink(log_sink_fn *sink, void *context);
void log_set_threshold(enum log_level level);

/* "debug", "info", "warning" or "error". */
const char *log_level_name(enum log_level level);
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
