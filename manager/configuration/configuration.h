/* The configuration in the running manager: reloading it, rolling it back, and the last good copy.
 *
 * A policy is proven once a plan has been made with it. It becomes the last good one when it is
 * proven and waits for no confirmation. */
#pragma once

#include "manager/commands/change.h"
#include "manager/configuration/routing_origin.h"

struct configuration {
	struct manager *manager;
	bool planned_once;
	struct routing_origin routes;
	struct error refusal; /* why the last reload failed; empty if it did not */

	/* While a reload waits for its confirmation. */
	struct policy *before;
	struct timer deadline;

	/* One copy is written at a time. */
	struct job saving;
	struct policy *being_saved, *to_save;
	struct error save_error;

	bool fallback_tried; /* the last good policy, since this one would not plan */
};

extern const struct feature configuration_feature;
extern const struct change_type reload_change, confirm_change;

serve_fn serve_config; /* of the manager */

/* The file that a restart would read, though it may not have been there at the start. Blocks. */
const char *configuration_path(const struct manager_options *options);

/* Makes a trial plan with `policy` in place of the one in force. */
void policy_try(struct manager *manager, struct policy *policy, struct plan_input *input);
/* Notes in a draft the way back from a reloaded policy, or that there is none. */
void policy_record(struct configuration *configuration, struct records *draft,
		   const struct policy *policy, bool on_probation);
/* Puts a reloaded policy in force. Unless `confirm_within` is 0, only for that long. */
void policy_install(struct configuration *configuration, struct policy *policy, bool proven,
		    usec_t confirm_within);
