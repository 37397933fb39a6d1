/* What the switches' forwarding tables are known to hold.
 *
 * There is no second copy of the tables. sm->installed is the last plan, and each block of each
 * switch has a state that says whether it holds that. When an apply ends with some blocks
 * unwritten, or tables are read from the switches, a subnet is put together from the pieces. */
#pragma once

#include "sm/state.h"

enum block_state {
	BLOCK_UNKNOWN, /* a Set that timed out may have landed; a switch that restarted is blank */
	BLOCK_INSTALLED,
	/* These two only while an apply runs. */
	BLOCK_WANTED,
	BLOCK_IN_TRANSITION, /* holds the contents of an earlier step */
};

void forwarding_forget(struct agent *agent);
/* The switch's row in a subnet, or NULL if it has none there. */
const uint8_t *forwarding_row(const struct sm *sm, const struct subnet *subnet,
			      const struct agent *agent);
/* Reads one block back, and has it written again if it differs. */
void forwarding_audit_block(struct sm *sm, struct agent *agent, unsigned block);
void forwarding_stop_reading(struct sm *sm);
