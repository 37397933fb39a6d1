/* Virtual ports: finds them, enters them in the live model, and brings them to a plan.
 *
 * A carrier is a physical port that may have some, and a function is what it shows at one index.
 * Function 0 is the host's own, which the model knows as the physical port.
 *
 * - A carrier is either read or written to, one SMP at a time, so no answer is older than a write.
 * - Nothing is written to its functions unless the last reading has passed every check.
 * - A function is in the model only while its GUID is its alone.
 * - A function goes Active only with its whole P_Key table written, and its GUID just read again.
 * - No failure here counts against the physical port. */
#pragma once

#include "sm/discovery/discovery.h"

/* `turn` is called when a port has ceased to be busy. */
void virtual_create(struct sm *sm, void (*turn)(struct sm *sm, uint32_t end_port));
void virtual_stop(struct sm *sm);
void virtual_destroy(struct sm *sm);
/* The settings have been given anew, so ports that were given up are tried again. */
void virtual_configure(struct sm *sm, enum virtual_ports_mode before);

/* For discovery's hooks. */
void virtual_take_turn(struct sm *sm, uint32_t end_port);
void virtual_forget(struct sm *sm, uint32_t end_port);
void virtual_prompt(struct sm *sm, uint32_t end_port, bool renamed);

/* Whether an Active port may carry functions that have not been read. */
bool virtual_has_blind_spot(const struct sm *sm);
void virtual_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context);

/* These start to bring a port's functions to the plan in which it is `wanted`. With `only_revoke`,
 * none gains a key. The first returns whether the second will have anything to do. */
bool virtual_write_pkeys(struct sm *sm, uint32_t end_port, const struct fabric *plan,
			 const struct port *wanted, bool only_revoke);
void virtual_activate(struct sm *sm, uint32_t end_port, const struct fabric *plan,
		      const struct port *wanted, bool reregister);
/* A port that is late or has failed is not busy. Its writes go on all the same. */
bool virtual_is_busy(const struct sm *sm, uint32_t end_port);
/* Starts no more writes for the last plan. */
void virtual_withdraw(struct sm *sm);
