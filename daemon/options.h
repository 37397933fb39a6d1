/* ibfmd's command line. */
#pragma once

#include "base/json.h"
#include "mad/umad/ports.h"

/* The texts point into `given`, and are NULL unless given. */
struct daemon_options {
	const char *config, *state_dir, *socket, *engine, *capture;
	struct port_choice port;
	int priority; /* negative unless given */
	bool once, observe;
};

/* Puts every option in the object `given`. */
bool daemon_options_parse(struct daemon_options *options, json_t *given, int argc, char **argv,
			  struct error *error);
void daemon_print_usage(void);
