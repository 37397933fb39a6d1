/* For commands that can answer from a topology file and a configuration, with no daemon. */
#pragma once

#include "commands/planning.h"

#define OFFLINE_OPTIONS                                                                   \
	{ "from", "TOPOLOGY", "answer for this topology file, without asking the daemon", \
	  .local = true },                                                                \
	{                                                                                 \
		"config", "FILE", "with this configuration in place of the daemon's",     \
			.local = true                                                     \
	}

/* Returns the result, or NULL and why. `subnet` is NULL if there is no topology. */
typedef json_t *offline_fn(const struct cli_call *call, const struct subnet *subnet,
			   const struct policy *policy, struct error *error);

static inline bool offline_is_wanted(const struct cli_call *call)
{
	return cli_text(call, "from") || cli_text(call, "config");
}

/* Plans `topology`, unless it is NULL, by the options "config", "routing" and "rate", and prints
 * what `answer` makes of that. Returns the exit status. */
int offline_run(struct cli_call *call, const char *topology, offline_fn *answer);
/* Asks the daemon, unless OFFLINE_OPTIONS were given; those must then include a topology. */
int offline_or_forward(struct cli_call *call, offline_fn *answer);
