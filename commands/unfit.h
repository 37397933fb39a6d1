/* `ibfm nodes --unfit`, for the row of `nodes`. */
#pragma once

#include "cli/cli.h"

serve_fn serve_nodes_or_unfit;
int run_nodes(struct cli_call *call);
void print_unfit(const struct cli_call *call, const json_t *result);
