/* The two servers: HTTP for the page and metrics, and HTTPS for the API. Each client has a thread
 * of its own at a low priority, so that no client, however slow or greedy, holds up the loop. */
#pragma once

#include "daemon/http_bridge.h"

enum { API_MAX_CONNECTIONS = 512 };

/* NULL if it cannot listen, or ibfm was built without libmicrohttpd. */
typedef struct MHD_Daemon *server_start_fn(struct daemon *daemon, struct http_bridge *bridge,
					   struct error *error);

server_start_fn http_server_start, api_server_start;
/* For either. Waits for its threads, so close the bridge first. Any thread. */
void http_server_stop(struct MHD_Daemon *server);
