/* The HTTP server. Each client has a thread of its own at a low priority, so that no client,
 * however slow or greedy, costs the loop more than taking a snapshot. */
#pragma once

#include "daemon/http_bridge.h"

/* NULL if it cannot listen, or ibfm was built without libmicrohttpd. */
struct MHD_Daemon *http_server_start(const struct http_policy *policy, struct http_bridge *bridge,
				     struct error *error);
/* Waits for its threads, so close the bridge first. Any thread. */
void http_server_stop(struct MHD_Daemon *server);
