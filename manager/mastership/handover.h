/* `ibfm managers` and `ibfm handover`, and the state that they share with their feature. */
#pragma once

#include "manager/mastership/mastership.h"

struct mastership {
	struct manager *manager;
	struct election *election;

	struct command_call *handover; /* that waits for its outcome */
	usec_t handover_deadline;
	struct timer handover_check;

	unsigned idle_links; /* up, but not Active */
	struct name first_idle_link;
	usec_t neglected_since;
};

void mastership_run_managers(void *state, struct command_call *call);
void mastership_run_handover(void *state, struct command_call *call);
/* What `handover_check` fires. */
void mastership_check_handover(void *context);
