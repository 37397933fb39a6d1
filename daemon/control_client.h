/* Inside the control server: one connection, from its request to its answer. */
#pragma once

#include "daemon/control_server.h"

#include <sys/queue.h>

struct control_server {
	struct loop *loop;
	control_dispatch_fn *dispatch; /* NULL once stopped */
	control_admit_fn *admits;
	void *context;
	char *path;
	ev_io listener;
	struct timer resume_listening;
	TAILQ_HEAD(, control_client) clients; /* oldest first */
	unsigned connected;
	size_t request_bytes; /* held for all clients together */
};

/* Takes over the descriptor. */
void control_client_start(struct control_server *server, int fd, uid_t user);
/* Drops the oldest client that has not yet sent its request. False if there is none. */
bool control_clients_drop_idlest(struct control_server *server);
void control_clients_destroy(struct control_server *server);
