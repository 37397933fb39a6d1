/* Brings the fabric to a plan. The fabric goes through stages (apply.c), and each agent through
 * steps (steps.c), every one of which belongs to a stage and is not begun before it.
 *
 * - A stage waits for an agent only while that has something to write. It waits for a late one only
 *   if the plan's routes depend on it: on its table, its LinearFDBTop, or a link to another switch.
 * - Any other late agent is a straggler. It goes on at its own pace, after `applied` too, until it
 *   is done or the next plan takes over. An unresponsive agent drops out.
 * - A link goes Active only when both of its ends are through all earlier steps.
 * - Each step compares the plan with the live model, so a failed write is simply found again. */
#pragma once

#include "sm/context.h"

void apply_create(struct sm *sm);
void apply_stop(struct sm *sm);
void apply_destroy(struct sm *sm);
/* Nothing more is written for the present plan. */
void apply_interrupt(struct sm *sm);
/* Goes on to the next stage, if nothing is left to wait for. */
timer_fn apply_advance;
bool apply_is_running(const struct sm *sm);
bool apply_has_stragglers(const struct sm *sm);

/* For discovery's hooks. */
void apply_take_turn(struct sm *sm, uint32_t end_port);
void apply_drop_agent(struct sm *sm, uint32_t end_port);
void apply_drop_cable(struct sm *sm, uint32_t port);
void apply_smp_ended(struct sm *sm, const struct mad_result *result);
