/* Partitions in the running manager: what it remembers of them, and the commands about them. */
#pragma once

#include "manager/core/feature.h"
#include "manager/partitions/rules_in_force.h"

#include <sys/queue.h>

struct partitions {
	struct manager *manager;
	struct rules_in_force rules;
	struct map announced; /* GUIDs of the ports that are known to wait for their name */
	bool held_announced;
	struct plan *noting; /* whose names and tables are being recorded, from `noted` on */
	size_t noted;
	struct timer next_turn;
	TAILQ_HEAD(, edit) edits; /* in order of arrival */
};

struct partitions *manager_partitions(const struct manager *manager);

/* Sets input->partitions, and returns it for changes. With `own_rules`, input->policy decides the
 * partitions unless it is silent, as after a reload. */
struct partition_state *partitions_prepare(struct partitions *partitions, struct plan_input *input,
					   bool own_rules);
/* Fails the call unless this is the master, and it has a plan. */
bool partitions_can_change(const struct partitions *partitions, struct command_call *call);

/* Answers the edits that wait. */
void partition_edits_stop(struct partitions *partitions);

/* The commands. Those of partition_commands.c: */
void command_create_partition(void *state, struct command_call *call);
void command_delete_partition(void *state, struct command_call *call);
void command_add_members(void *state, struct command_call *call);
void command_remove_members(void *state, struct command_call *call);

/* Of partition_report.c: */
void command_list_partitions(void *state, struct command_call *call);
void command_reach(void *state, struct command_call *call);
/* Of host_names.c: */
void command_list_hosts(void *state, struct command_call *call);
void command_accept_hosts(void *state, struct command_call *call);
void command_forget_hosts(void *state, struct command_call *call);
