/* `ibfm congestion simulate`: one workload in the model, with congestion control off and on. */
#pragma once

#include "cli/cli.h"

int run_simulate(struct cli_call *call);
void print_simulation(const struct cli_call *call, const json_t *result);
/* Draws the rates of such a result over time, as an SVG file. */
bool plot_simulation(const json_t *result, const char *path, struct error *error);
