/* The control socket, which only root and the daemon's user and group can open.
 *
 * No client can hold up the loop: sockets never block, requests are parsed and large answers are
 * serialised on workers, and a client that dawdles or falls far behind is dropped. A result that
 * is large must therefore share no JSON value that the loop goes on changing. */
#pragma once

#include "base/error.h"
#include "control/command.h"
#include "daemon/loop.h"

#include <sys/types.h>

enum { CONTROL_MAX_CLIENTS = 256 };

typedef void control_dispatch_fn(void *context, const char *command, struct command_call *call);

/* With this the socket's mode keeps nobody out. It is asked before a byte is read. */
typedef bool control_admit_fn(void *context, uid_t user);

/* NULL if the path is in use or cannot be made. `admits` may be NULL. */
struct control_server *control_server_open(const char *path, struct loop *loop,
					   control_dispatch_fn *dispatch, control_admit_fn *admits,
					   void *context, struct error *error);
/* Removes the socket and dispatches nothing more. Calls under way may still be answered. */
void control_server_stop(struct control_server *server);
/* Drops every client, answered or not. The loop must have been drained. */
void control_server_destroy(struct control_server *server);
