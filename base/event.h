/* Things that happened to the fabric or the manager. Each is logged, and handed to a listener
 * that keeps the history and runs hooks. Loop thread only. */
#pragma once

#include "base/log.h"

struct event {
	enum log_level level;
	const char *kind;   /* public and stable, such as "link-down" */
	uint64_t node_guid; /* the node concerned, or 0 */
	uint8_t port;	    /* its port, or 0 */
	uint64_t peer_guid; /* the node at the other end of the cable, or 0 */
	const char *user;   /* who asked for it, or NULL */
	const char *text;   /* filled in by event_emit; may hold any byte */
};

struct event_sink {
	void (*listen)(void *context, const struct event *event); /* may be NULL */
	void *context;
};

void event_emit(const struct event_sink *sink, struct event event, const char *format, ...)
	PRINTF_LIKE(3, 4);
