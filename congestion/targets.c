#include "congestion/targets.h"

enum { MOST_DOUBLINGS = 7 };

enum cc_goal target_goal(const struct cc_manager *manager, const struct target *target)
{
	struct optional enabled = manager->plan.policy->enabled;

	if (!enabled.given)
		return GOAL_LOOK;
	if (!enabled.value)
		return GOAL_OFF;
	if (node_of(manager, target)->type == NODE_SWITCH ||
	    cc_takes_part(&manager->plan, port_of(manager, target)))
		return GOAL_ON;
	return manager->listener.was_set_up(manager->listener.context, target->status.guid)
		       ? GOAL_OFF
		       : GOAL_LOOK;
}

bool target_wish(const struct cc_manager *manager, const struct target *target, enum cc_goal goal,
		 unsigned table_blocks, struct cc_wish *wish)
{
	struct error error;

	memset(wish, 0, sizeof(*wish));
	if (goal != GOAL_ON) {
		cc_switch_off(wish->switch_setting);
		cc_sender_off(&wish->sender);
		return true;
	}
	wish->key = manager->orders.policy->keys.cc_key.value;
	if (node_of(manager, target)->type != NODE_SWITCH)
		return cc_plan_sender(&manager->plan, port_of(manager, target), table_blocks,
				      &wish->sender, &error);
	cc_plan_switch(&manager->plan, node_of(manager, target), wish->switch_setting);
	return true;
}

static uint64_t wish_hash(const struct cc_manager *manager, const struct target *target,
			  enum cc_goal goal, unsigned table_blocks)
{
	struct cc_wish wish;

	target_wish(manager, target, goal, table_blocks, &wish);
	return hash_bytes(&wish, sizeof(wish));
}

static void tell(const struct cc_manager *manager, const struct target *target, const char *kind,
		 const char *text)
{
	const struct port *port = port_of(manager, target);

	event_emit(manager->events,
		   (struct event){ LOG_LEVEL_WARNING, kind, node_of(manager, target)->guid,
				   port->number },
		   "congestion control of %s: %s", port_label(manager->plan.fabric, port).text,
		   text);
}

static void back_off(const struct cc_manager *manager, struct target *target, usec_t first_wait)
{
	target->retry_at = clock_now(manager->clock) + (first_wait << target->failures);
	target->failures = MIN(target->failures + 1, MOST_DOUBLINGS);
}

static void record_failure(struct cc_manager *manager, struct target *target, const char *problem)
{
	/* One miss is common while routes change, and is not worth a line. */
	if (target->failures == 1)
		tell(manager, target, "congestion-failed", problem);
	target->status.state = CC_FAILED;
	target->status.problem = problem;
	back_off(manager, target, RETRY_FAILED);
}

static void record_success(struct cc_manager *manager, struct target *target,
			   const struct cc_visit *visit)
{
	static const char forgetful[] = "it acknowledges a setting and does not keep it";
	bool tolerates = false;

	if (visit->wrote && target->status.state == CC_IN_STEP && !target->status.mended++)
		tell(manager, target, "congestion-mended", "it had been changed, and was mended");
	for (unsigned part = 0; part < PART_COUNT; part++)
		tolerates |= (target->tolerated[part] = visit->tolerated[part]) != 0;
	if (tolerates && target->status.problem != forgetful)
		tell(manager, target, "congestion-not-kept", forgetful);
	target->status.problem = tolerates ? forgetful : NULL;
	target->status.state = visit->differed && !visit->wrote ? CC_OUT_OF_STEP : CC_IN_STEP;
	if (visit->may_write && visit->goal == GOAL_OFF)
		manager->listener.set_up(manager->listener.context, target->status.guid, false);
}

void target_record(struct cc_manager *manager, struct target *target, const struct cc_visit *visit)
{
	struct cc_port_status *status = &target->status;

	if (visit->has_log)
		manager->listener.log_read(manager->listener.context, status->guid, visit->log);
	if (visit->support == CC_SILENT && status->support == CC_SUPPORTED) {
		if (visit->goal != GOAL_LOOK)
			record_failure(manager, target, "it has stopped answering");
		return;
	}
	status->support = visit->support;
	status->table_blocks = visit->table_blocks;
	if (visit->support != CC_SUPPORTED) {
		status->state = CC_SKIPPED;
		target->retry_at = NEVER;
		if (visit->support == CC_SILENT)
			back_off(manager, target, RETRY_SILENT);
		return;
	}
	if (visit->goal == GOAL_LOOK)
		return;
	if (visit->may_write && visit->goal == GOAL_ON && !visit->is_switch)
		manager->listener.set_up(manager->listener.context, status->guid, true);
	manager->written += visit->wrote && !visit->problem;
	target->wish = hash_bytes(&visit->wish, sizeof(visit->wish));
	if (visit->problem) {
		record_failure(manager, target, visit->problem);
	} else {
		target->failures = 0;
		record_success(manager, target, visit);
	}
}

void target_start_afresh(struct target *target)
{
	target->status.state = CC_PENDING;
	target->status.problem = NULL;
	target->failures = 0;
	memset(target->tolerated, 0, sizeof(target->tolerated));
}

bool target_needs_visit(struct cc_manager *manager, struct target *target, enum cc_goal goal)
{
	struct cc_port_status *status = &target->status;
	unsigned errands = manager->errands;
	bool retries = errands & CC_RECHECK || clock_now(manager->clock) >= target->retry_at;

	if (status->state == CC_SKIPPED)
		return retries;
	if (goal == GOAL_LOOK) {
		target_start_afresh(target);
		status->state = CC_UNMANAGED;
		return errands & (CC_RECHECK | CC_READ_LOGS) ||
		       (errands & CC_SURVEY && status->support == CC_SUPPORT_UNKNOWN);
	}
	if (status->state == CC_PENDING || status->state == CC_UNMANAGED ||
	    target->wish != wish_hash(manager, target, goal, status->table_blocks)) {
		target_start_afresh(target);
		return true;
	}
	if (status->state == CC_FAILED)
		return retries;
	return status->state == CC_OUT_OF_STEP || errands & (AUDIT | CC_RECHECK | CC_READ_LOGS);
}
