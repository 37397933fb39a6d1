/* In place of http_server.c, in a build without libmicrohttpd. */
#include "daemon/http_server.h"

struct MHD_Daemon *http_server_start(UNUSED const struct http_policy *policy,
				     UNUSED struct http_bridge *bridge, struct error *error)
{
	error_set(error, "this ibfmd was built without libmicrohttpd");
	return NULL;
}

void http_server_stop(UNUSED struct MHD_Daemon *server)
{
}
