/* Partitions in the running manager: what it remembers of them, and the commands about them. */
#pragma once

#include "manager/commands/change.h"
#include "manager/partitions/member_index.h"
#include "manager/partitions/rules_in_force.h"

struct partitions {
	struct manager *manager;
	struct rules_in_force rules;
	struct map announced; /* GUIDs of the ports that are known to wait for their name */
	bool held_announced;
	struct plan *noting; /* whose names and tables are being recorded, from `noted` on */
	size_t noted;
	struct timer next_turn;
	struct member_index *members;
	uint64_t names_changed; /* the last change that accepted or forgot names */
	/* By P_Key, or NULL: the first change after the last plan that had its partition. */
	uint64_t *planned_until;
	size_t faults_announced;
};

extern const struct feature partitions_feature, held_tables_feature, moves_feature;

struct partitions *manager_partitions(const struct manager *manager);

/* Sets input->partitions, and returns it for changes. With `own_rules`, input->policy decides the
 * partitions unless it is silent, as after a reload. */
struct partition_state *partitions_prepare(struct partitions *partitions, struct records *records,
					   struct plan_input *input, bool own_rules);

/* partition_state_load, with the names of hosts that have left before any were remembered. */
void partitions_load(struct partitions *partitions, struct partition_state *state,
		     struct records *records, const partition_list *listed, struct arena *arena);
/* Whether a plan that gives this P_Key to ports may still be under way. */
bool partitions_may_write(const struct partitions *partitions, uint16_t pkey);

void partitions_mend_merge(void *partitions, struct merge *merge);

extern const struct change_type create_partition_change, set_partition_change,
	delete_partition_change, isolate_change, add_members_change, remove_members_change,
	move_members_change, accept_hosts_change, forget_hosts_change;

serve_fn serve_partitions, serve_reach, serve_hosts;
