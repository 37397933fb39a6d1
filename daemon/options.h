/* ibfmd's command line. */
#pragma once

#include "mad/umad/ports.h"

/* The texts point into argv, and are NULL unless given. */
struct daemon_options {
	const char *config, *state_dir, *socket, *engine, *capture;
	struct port_choice port;
	int priority; /* negative unless given */
	bool once, observe, verbose, help, version;
};

bool daemon_options_parse(struct daemon_options *options, int argc, char **argv,
			  struct error *error);
extern const char daemon_usage[];
