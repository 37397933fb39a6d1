/* Commands from the operator, as JSON. The daemon feeds them from its socket, tests directly. */
#pragma once

#include "base/json.h"

/* The values are the CLI's exit statuses. */
enum command_status { COMMAND_OK = 0, COMMAND_REFUSED = 1, COMMAND_MISUSED = 2 };

/* Lives until it has been answered, even if its client has gone. */
struct command_call {
	const json_t *arguments; /* an object */
	const char *user;	 /* who sent it */
	/* Takes over `result`. Unless the status is COMMAND_OK, `result` has a member "error". */
	void (*answer)(struct command_call *call, enum command_status status, json_t *result);
	/* Sends one item ahead of the answer, and takes it over. False if the client has gone or
	 * cannot keep up. NULL where the caller takes no stream. */
	bool (*stream)(struct command_call *call, json_t *item);
};

struct command {
	const char *name;
	/* Answers exactly once, now or later. `state` is that of the feature that lists it. */
	void (*run)(void *state, struct command_call *call);
	bool changes; /* the fabric, unless its argument "dry_run" is true: refused while frozen */
};

/* Takes over `result`, an object. */
void command_reply(struct command_call *call, json_t *result);
void command_fail(struct command_call *call, enum command_status status, const char *format, ...)
	PRINTF_LIKE(3, 4);
