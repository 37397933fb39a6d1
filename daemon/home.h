/* A daemon's port, and the paths that follow from it. Each port has a state directory and a socket
 * of its own, so that managers of two subnets can share a host with no set-up. */
#pragma once

#include "daemon/options.h"

struct daemon_home {
	struct local_port port;
	char *config;
	char *port_config;	  /* takes its place if it exists; NULL if a file was named */
	const char *first_config; /* the one of the two to start on; NULL if there is none */
	char *state_dir, *socket;
};

/* Logs the choice if there was one to make, and warns of ports that nobody manages. */
bool daemon_home_find(struct daemon_home *home, const struct daemon_options *options,
		      struct error *error);
void daemon_home_free(struct daemon_home *home);
