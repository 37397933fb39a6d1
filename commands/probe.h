/* `ibfm probe`: what each kind of device answers, as an archive that `ibfm-sim` loads. */
#pragma once

#include "cli/cli.h"

int run_probe(struct cli_call *call);
void print_probe(const struct cli_call *call, const json_t *result);
