/* Sends one command to a daemon and waits for its answer. */
#pragma once

#include "control/protocol.h"

struct control_request {
	const char *socket; /* NULL to find the running daemon */
	const char *command;
	const json_t *arguments; /* an object, or NULL */
	unsigned timeout;	 /* seconds of silence after which to give up; 0 for never */
	void (*item)(void *context, const json_t *item); /* may be NULL */
	void *context;
};

/* Returns the result, which the caller releases, and its status; or NULL if none came. */
json_t *control_call(const struct control_request *request, int *status, struct error *error);
