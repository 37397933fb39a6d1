/* The switches' unicast forwarding tables: what they hold, and writing the difference to a plan.
 *
 * There is no second copy of the tables. The state of each block says whether it holds the last
 * plan's contents. When an apply ends with blocks unwritten, or tables are read from the switches,
 * a subnet is put together from what is known, and the next plan starts from that. */
#pragma once

#include "sm/discovery/discovery.h"

/* `idle` is called with `sm` whenever the writes that were started have ended. */
void forwarding_create(struct sm *sm, timer_fn *idle);
void forwarding_stop(struct sm *sm);
void forwarding_destroy(struct sm *sm);
/* Takes any agent. */
void forwarding_forget(struct sm *sm, uint32_t end_port);
bool forwarding_is_reading(const struct sm *sm);

/* An apply calls these in this order. Its arguments must last until the end. */
void forwarding_begin(struct sm *sm, struct subnet *wanted, const table_write_vec *writes);
/* For every switch, with its node in the plan or NULL: finds the blocks that differ. Nobody waits
 * for those of one that is unready, and they may be written after the apply. */
void forwarding_compare(struct sm *sm, uint32_t end_port, const struct node *wanted, bool unready);
/* Starts to write the whole table, if no traffic depends on what it holds. */
void forwarding_write_if_unused(struct sm *sm, uint32_t end_port);
bool forwarding_is_writing(const struct sm *sm, uint32_t end_port);
/* Starts on the blocks that differ, but for those that the plan puts in order. */
void forwarding_write_unordered(struct sm *sm);
/* While idle: starts the next step of the ordered writes, or of those that must come before links
 * open. False if there is none. */
bool forwarding_write_step(struct sm *sm, bool opening);
bool forwarding_is_idle(const struct sm *sm);
/* Starts no more writes. It halts by itself when an ordered one fails. */
void forwarding_halt(struct sm *sm);
bool forwarding_has_halted(const struct sm *sm);
/* While idle. */
void forwarding_end(struct sm *sm);
