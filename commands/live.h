/* Reading a live fabric without a daemon. It sends only Gets, so any manager may be running. */
#pragma once

#include "cli/cli.h"
#include "fabric/subnet.h"
#include "mad/umad/ports.h"

/* For the option list of a command that calls the functions below. */
#define CLI_PORT_OPTIONS                                                              \
	{ "device", "DEVICE", "the adapter, as `ibfm ports` names it", .letter = 'C', \
	  .local = true },                                                            \
		{ "port", "PORT", "its port", .letter = 'P', .local = true },         \
	{                                                                             \
		"guid", "GUID", "the port, by its GUID", .letter = 'g', .local = true \
	}

/* Reads those options. */
bool cli_port_choice(const struct cli_call *call, struct port_choice *choice, struct error *error);

/* Both warn of nodes that do not answer. NULL means that there is nothing to talk to. */
struct fabric *live_read_fabric(const struct cli_call *call, struct error *error);
/* With every switch's forwarding table. */
struct subnet *live_read_subnet(const struct cli_call *call, struct error *error);
