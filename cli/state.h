/* `ibfm state`: moving the stored state between servers. */
#pragma once

#include "cli/live.h"

#define STATE_PLACE_OPTIONS                                                               \
	{ "state-dir", "DIR", "the daemon's state directory, if it is not the default" }, \
		CLI_PORT_OPTIONS

int run_state_export(struct cli_call *call);
int run_state_import(struct cli_call *call);
