/* The control protocol: lines of JSON over a Unix stream socket, one command for each connection.
 *
 *	client:  {"version": 1, "command": "status", "arguments": {...}}
 *	daemon:  {"item": ...}                       any number of times
 *	daemon:  {"status": 0, "result": {...}}      the status is the CLI's exit status
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum {
	CONTROL_VERSION = 1,
	CONTROL_REQUEST_MAX = 64 << 20, /* bytes in a line */
	CONTROL_ANSWER_MAX = 1 << 30,
};

/* Each returns one line, which the caller frees, and borrows the JSON. Any thread. */
char *control_request_line(const char *command, const json_t *arguments);
char *control_item_line(const json_t *item);
char *control_answer_line(int status, const json_t *result);

/* Returns an object with the text "command" and the object "arguments", or NULL. */
json_t *control_parse_request(const char *line, size_t length, struct error *error);
