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
	uint16_t *overflow;	       /* likewise: the first key for which it had no room, or 0 */
};

enum { FULL_DEFAULT = PKEY_DEFAULT | PKEY_FULL_MEMBER };

/* The parts, in their order. */

/* Judges the names, then grants each partition of `rules` and of the state's commands. */
void members_find(struct members *members);
/* Takes back the wishes that another manager may not share. */
void members_doubt(struct members *members);
/* Takes back the keys of new partitions that ports outside them still hold. */
void members_await_former(struct members *members);
/* Decides which switch ports enforce partitions. */
void members_choose_guards(struct members *members);
/* Leaves each port in one exclusive partition. */
bool members_keep_apart(struct members *members, struct error *error);
/* Leaves each port the keys that it, and the switch port that guards it, have room for. */
bool members_fit(struct members *members, struct error *error);
/* The same for the keys that a port and its virtual ones have between them. */
bool members_fit_virtual(struct members *members, struct error *error);
struct pkey_homes members_choose_indices(const struct members *members);
/* Gives the guards their keys, once the hosts have their tables. */
void members_enforce(struct members *members);

/* What they share. */

/* Adds to a guard's keys, unless they have that one. Returns false if they do not admit it even so,
 * for lack of room. */
bool guard_admit(pkey_vec *keys, unsigned room, uint16_t key);
/* Grants what ports hold, where the rules are silent. */
void members_keep_installed(struct members *members);
/* Whether the plan says who is a full member of the default partition. */
bool members_decide_default(const struct members *members);
/* Adds a key to the port's wishes, unless it has it. A table that is full takes only keys that the
 * port holds already, which members_fit then prefers. */
void members_grant(struct members *members, uint32_t port, uint16_t key);
void members_note_ruled(struct members *members, uint32_t port, uint16_t key);
/* The rules' or else a command's. NULL for one that was only found on the fabric. */
const struct partition_policy *members_partition(const struct members *members, uint16_t pkey);
/* Returns false if the fault refuses a new policy, and otherwise notes it. Once the policy is in
 * force, a port that is too small may still be plugged in, and must not hold up the others.
 * `port` may be NULL. */
bool members_complain(struct members *members, const char *kind, const struct port *port,
		      const struct error *error);

bool is_factory_table(struct pkey_table table);
/* Whether the port holds nothing but what it was born with. */
bool is_blank(const struct fabric *fabric, const struct port *port);
/* What the port holds or, if it has lost that, what it held. */
struct pkey_table table_before(const struct members *members, const struct port *port);
