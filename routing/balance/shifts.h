/* A ledger of every shift among the compute hosts: which flows share each channel, and what share
 * of line rate each gets. Even loads do not make good shifts, because the few flows of one shift
 * can still pile up. With the ledger, the exact effect of a choice is known.
 *
 * The flows to one destination all belong to different shifts, so they never meet each other. */
#pragma once

#include "routing/graph/engine.h"

struct shifts;

/* Enters the routes that are in the tables. Returns NULL if the ledger would be too large. */
struct shifts *shifts_create(struct arena *arena, const struct graph *graph);

/* Takes the flows to a host out of the ledger, and puts them back as the tables now have them. */
void shifts_withdraw(struct shifts *shifts, uint32_t rank);
void shifts_enter(struct shifts *shifts, uint32_t rank);

/* Finds the senders whose flows to the withdrawn host pass a switch. `next` is the channel of each
 * switch, and NO_INDEX at the destination. */
void shifts_gather_senders(struct shifts *shifts, const uint32_t *next, uint32_t sw);
/* If that switch used `channel`: the mean over those flows of the line rate that each would lose,
 * and take from others. It may stop early with a value above `limit`. */
float shifts_loss(struct shifts *shifts, const uint32_t *next, uint32_t channel, float limit);

/* Channels and flows looked at so far. */
uint64_t shifts_work(const struct shifts *shifts);
