/* Where control sockets are, and reaching them.
 *
 * Unless told otherwise, a daemon names its socket after its port's GUID, in the system's run
 * directory or, if it may not write there, in its user's own. A client looks in both. */
#pragma once

#include "base/error.h"

/* Added to a control socket's path for that of the socket for jobs. */
#define JOBS_SOCKET_SUFFIX ".jobs"

/* Both return a descriptor, or -1 with errno set. The path may be longer than sockaddr_un holds. */
int control_connect(const char *path);
int control_bind(const char *path);

/* The default socket of the daemon for a port, with its directory made. The caller frees it. */
char *control_default_socket(uint64_t port_guid, struct error *error);
/* $IBFM_SOCKET, or else the socket of the only running daemon. The caller frees it. */
char *control_find_socket(struct error *error);
