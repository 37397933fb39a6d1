/* Which rules decide the partitions: this manager's file, or those that were last in force.
 *
 * The master keeps its rules in a record, which standbys get too. Each manager also notes the last
 * such rules that its own file agreed with. If the record still holds those, any difference is an
 * edit of this file, and the file wins. If it holds others, the file has missed a change, and the
 * record wins until the operator reloads, so that a takeover never restores access that was
 * revoked. It also wins over a file that is silent. */
#pragma once

#include "manager/core/manager.h"

struct rules_in_force {
	struct manager *manager;
	struct arena arena;
	const char *own; /* the record that the manager's policy would make; NULL if it is silent */
	struct policy *held; /* read from the record while that wins; else NULL */
	bool stale;	     /* the record or the policy has changed since `held` was settled */
};

extern const struct section rules_section, rival_rules_section, agreed_rules_section;

void rules_init(struct rules_in_force *rules, struct manager *manager);
void rules_free(struct rules_in_force *rules);
void rules_policy_changed(struct rules_in_force *rules);

/* The policy whose partitions are in force. Valid until control returns to the loop. */
const struct policy *rules_policy(struct rules_in_force *rules);
/* A master has planned with its own rules: they are now those in force. */
void rules_publish(struct rules_in_force *rules);
/* If two managers imposed different rules while they were apart, both hold until the next reload.
 * The first returns the other's, or NULL. */
struct policy *rules_rival(struct records *records);
void rules_mend_merge(struct merge *merge);
/* The operator has told the master to apply its file, whatever came before. */
void rules_impose(struct records *records, const struct policy *policy);

/* What is in force, while there is a plan; without rules, what the ports hold, put as rules. */
const char *rules_save(struct rules_in_force *rules, struct arena *arena);
void rules_restore(struct records *records, const char *saved);
