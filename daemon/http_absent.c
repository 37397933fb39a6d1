/* In place of the servers, in a build without libmicrohttpd. */
#include "daemon/http_server.h"

struct MHD_Daemon *http_server_start(UNUSED struct daemon *daemon,
				     UNUSED struct http_bridge *bridge, struct error *error)
{
	error_set(error, "this ibfmd was built without libmicrohttpd");
	return NULL;
}

struct MHD_Daemon *api_server_start(struct daemon *daemon, struct http_bridge *bridge,
				    struct error *error)
{
	return http_server_start(daemon, bridge, error);
}

void http_server_stop(UNUSED struct MHD_Daemon *server)
{
}

void daemon_attach_tls(UNUSED struct daemon *daemon)
{
}
