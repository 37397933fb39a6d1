#include "control/protocol.h"

#include "base/alloc.h"

#include <string.h>

/* Takes over `message`. */
static char *line_of(json_t *message)
{
	char *line = allocated(json_dumps(message, JSON_COMPACT));
	size_t length = strlen(line);

	json_decref(message);
	line = xreallocarray(line, length + 2, 1);
	memcpy(line + length, "\n", 2);
	return line;
}

char *control_request_line(const char *command, const json_t *arguments)
{
	return line_of(json_pack("{si ss sO*}", "version", CONTROL_VERSION, "command", command,
				 "arguments", arguments));
}

char *control_item_line(const json_t *item)
{
	return line_of(json_pack("{sO?}", "item", item));
}

char *control_answer_line(int status, const json_t *result)
{
	return line_of(json_pack("{si sO?}", "status", status, "result", result));
}

static bool check_request(json_t *request, struct error *error)
{
	const json_t *version = json_object_get(request, "version"), *value;
	const char *name;

	if (version && json_integer_value(version) != CONTROL_VERSION)
		return FAIL(error, "this daemon speaks version %d of the control protocol",
			    CONTROL_VERSION);
	if (!json_is_string(json_object_get(request, "command")))
		return FAIL(error, "a request is an object with a \"command\"");
	json_object_foreach (request, name, value)
		if (strcmp(name, "version") != 0 && strcmp(name, "command") != 0 &&
		    strcmp(name, "arguments") != 0)
			return FAIL(
				error,
				"a request has no member \"%.100s\"; arguments go in \"arguments\"",
				name);
	if (!json_object_get(request, "arguments"))
		json_object_set_new(request, "arguments", json_object());
	if (!json_is_object(json_object_get(request, "arguments")))
		return FAIL(error, "the \"arguments\" of a request are an object");
	return true;
}

json_t *control_parse_request(const char *line, size_t length, struct error *error)
{
	json_error_t problem;
	json_t *request = json_loadb(line, length, JSON_REJECT_DUPLICATES, &problem);

	if (!request) {
		error_set(error, "the request is not JSON: %s at byte %d", problem.text,
			  problem.position);
	} else if (!check_request(request, error)) {
		json_decref(request);
		request = NULL;
	}
	return request;
}
