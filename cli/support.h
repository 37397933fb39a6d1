/* `ibfm support`: what a bug report needs, as the daemon tells it. Nothing is taken from the state
 * directory, where keys are. */
#pragma once

#include "cli/cli.h"

int run_support(struct cli_call *call);
