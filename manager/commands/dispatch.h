/* The one way into a manager for a command, be it from the control socket, from HTTP or from the
 * daemon itself. Nothing runs until the command's row has allowed the call. */
#pragma once

#include "manager/core/feature.h"

void manager_command(struct manager *manager, const char *name, struct command_call *call);
/* For a command that nobody waits for. Takes over the arguments, and logs a failure after the
 * words of `failed`. Both texts must last. */
void manager_order(struct manager *manager, const char *name, json_t *arguments, const char *user,
		   const char *failed);
/* The same for a change that only the daemon makes, and that is therefore not in the table. */
void manager_order_change(struct manager *manager, const struct command *command, json_t *arguments,
			  const char *failed);
