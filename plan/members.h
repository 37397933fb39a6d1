/* Who belongs to each partition: what the parts of plan_partitions share. */
#pragma once

#include "plan/pkey_tables.h"
#include "plan/plan.h"

struct members {
	struct plan_input *input;
	struct plan *plan;
	const struct partition_state *state;
	const struct partition_rules *rules;
	struct partition_result *result;
	struct pkey_wishes *wishes;    /* by port index */
	struct pkey_table *remembered; /* likewise */
	/* By port index: the first partition for which it had no room, or NULL. */
	const struct partition_policy **overflow;
};

/* Judges the names, then grants each partition of `rules` and of the state's commands. */
void members_find(struct members *members);
/* Takes back the wishes that another manager may not share. */
void members_doubt(struct members *members);
/* Adds a key to the port's wishes, unless it has it. False if its table is full. */
bool members_grant(struct members *members, uint32_t port, uint16_t key);
/* Sets up the switch ports that face hosts, once the hosts have their tables. */
bool members_enforce(struct members *members, struct error *error);
/* Returns false if a `fatal` fault refuses a new policy; otherwise warns of it. Once the policy is
 * in force, a port that is too small may still be plugged in, and must not hold up the others. */
bool members_complain(struct members *members, bool fatal, struct error *error);
