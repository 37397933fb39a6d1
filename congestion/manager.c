/* Passes: which port is checked when, and what its status is then. */
#include "congestion/target.h"

enum { PORTS_PER_TURN = 200 }; /* of the loop */

/* Like CC_RECHECK, but leaves ports without support, and failing ones, to their own times. */
enum { REVIEW = 1 << 8 };

/* Audits cost a few Gets for each port, so larger fabrics get fewer. */
#define AUDIT_LEAST (10 * SECONDS)
#define AUDIT_PER_PORT (20 * MILLISECONDS)

/* First pauses, which double. Silence may only have been a route that was changing. */
#define RETRY_FAILED (2 * SECONDS)
#define RETRY_SILENT (60 * SECONDS)

#define SUMMARY_DELAY (1 * SECONDS)

static bool in_charge(const struct cc_manager *manager)
{
	return manager->audit_period;
}

static void tell(const struct target *target, const char *kind, const char *text)
{
	event_emit(target->manager->events,
		   (struct event){ LOG_LEVEL_WARNING, kind, node_of(target)->guid,
				   port_of(target)->number },
		   "congestion control of %s: %s",
		   port_label(target->manager->plan.fabric, port_of(target)).text, text);
}

static void try_again(struct target *target, usec_t first_pause)
{
	table_back_off(&target->table, first_pause);
	if (in_charge(target->manager))
		target_check(target);
}

static void record_failure(struct target *target, const char *problem)
{
	/* One miss is common while routes change, and is not worth a line. */
	if (target->table.failures == 1)
		tell(target, "congestion-failed", problem);
	target->status.state = CC_FAILED;
	target->status.problem = problem;
	try_again(target, RETRY_FAILED);
}

static void record_success(struct target *target)
{
	static const char forgetful[] = "it acknowledges a setting and does not keep it";
	struct cc_port_status *status = &target->status;

	target->manager->written += target->wrote;
	if (target->wrote && status->state == CC_IN_STEP && !status->mended++)
		tell(target, "congestion-mended", "it had been changed, and was mended");
	if (target->table.unkept.count && status->problem != forgetful)
		tell(target, "congestion-not-kept", forgetful);
	status->problem = target->table.unkept.count ? forgetful : NULL;
	status->state = CC_IN_STEP;
	for (unsigned block = 0; block < target->table.count; block++)
		if (table_state(&target->table, block) == BLOCK_STALE)
			status->state = CC_OUT_OF_STEP;
}

void target_record(void *record)
{
	struct target *target = record;
	struct cc_manager *manager = target->manager;
	bool on = target->goal == GOAL_ON;

	target->reads_log = false;
	if (!manager->passing)
		timer_start_within(&manager->summary, SUMMARY_DELAY);
	if (target->support == CC_SILENT && target->status.support == CC_SUPPORTED) {
		if (target->goal != GOAL_LOOK)
			record_failure(target, "it has stopped answering");
		return;
	}
	target->status.support = target->support;
	if (target->support != CC_SUPPORTED)
		target->status.state = CC_SKIPPED;
	if (target->support == CC_SILENT)
		try_again(target, RETRY_SILENT);
	if (target->support != CC_SUPPORTED || target->goal == GOAL_LOOK)
		return;
	if (manager->orders.may_write &&
	    (on ? node_of(target)->type != NODE_SWITCH : !target->problem))
		manager->listener.set_up(manager->listener.context, target->status.guid, on);
	if (target->problem)
		record_failure(target, target->problem);
	else
		record_success(target);
}

static enum cc_goal goal_of(const struct cc_manager *manager, const struct target *target)
{
	struct optional enabled = manager->plan.policy->enabled;

	if (!enabled.given || !enabled.value)
		return enabled.given ? GOAL_OFF : GOAL_LOOK;
	if (node_of(target)->type == NODE_SWITCH || cc_takes_part(&manager->plan, port_of(target)))
		return GOAL_ON;
	return manager->listener.was_set_up(manager->listener.context, target->status.guid)
		       ? GOAL_OFF
		       : GOAL_LOOK;
}

static void start_afresh(struct target *target, enum cc_state state)
{
	target->status.state = state;
	target->status.problem = NULL;
	table_forget(&target->table);
}

/* Also brings the port's state up to date with its goal. */
static bool needs_check(struct target *target, unsigned purposes)
{
	const struct cc_port_status *status = &target->status;
	uint32_t former_wish = target->wish;
	bool rested = !timer_running(&target->table.retry) && !table_is_busy(&target->table);

	target->goal = goal_of(target->manager, target);
	target_make_wish(target);
	if (status->state == CC_SKIPPED)
		return purposes & CC_RECHECK || (rested && status->support == CC_SILENT) ||
		       (purposes & CC_READ_LOGS && node_of(target)->type == NODE_SWITCH &&
			status->log_support != CC_REFUSES);
	if (target->goal == GOAL_LOOK) {
		start_afresh(target, CC_UNMANAGED);
		return purposes & (CC_RECHECK | CC_READ_LOGS) ||
		       (purposes & CC_SURVEY && status->support == CC_SUPPORT_UNKNOWN);
	}
	if (status->state == CC_PENDING || status->state == CC_UNMANAGED ||
	    target->wish != former_wish) {
		start_afresh(target, CC_PENDING);
		return true;
	}
	if (status->state == CC_FAILED)
		return purposes & CC_RECHECK || rested;
	return status->state == CC_OUT_OF_STEP || purposes & (REVIEW | CC_RECHECK | CC_READ_LOGS);
}

static void consider(struct cc_manager *manager, struct target *target)
{
	bool switches_now = manager->second_half == (manager->plan.policy->enabled.value != 0);

	if (target->port == NO_INDEX || (node_of(target)->type == NODE_SWITCH) != switches_now ||
	    !needs_check(target, manager->purposes))
		return;
	table_abort(&target->table);
	if (manager->purposes & CC_RECHECK)
		target->table.failures = 0; /* so that it is waited for */
	target->reads_log = manager->purposes & CC_READ_LOGS;
	target_check(target);
}

static void summarise(void *context)
{
	struct cc_manager *manager = context;
	unsigned counts[CC_STATES];

	cc_manager_count(manager, counts);
	if (!in_charge(manager) || manager->passing ||
	    (!manager->written && !memcmp(counts, manager->reported, sizeof(counts))))
		return;
	memcpy(manager->reported, counts, sizeof(counts));
	event_emit(
		manager->events, (struct event){ LOG_LEVEL_INFO, "congestion-control" },
		"congestion control is %s: %u in step (%u written), %u without support, %u failed",
		manager->plan.policy->enabled.value ? "on" : "off", counts[CC_IN_STEP],
		manager->written, counts[CC_SKIPPED], counts[CC_FAILED]);
	manager->written = 0;
}

static void take_turn(void *context)
{
	struct cc_manager *manager = context;

	if (!manager->passing) {
		if (!manager->pass_is_due)
			return;
		manager->purposes = manager->purposes_due;
		manager->passing = true;
		manager->pass_is_due = manager->second_half = false;
		manager->purposes_due = manager->cursor = 0;
	}
	if (manager->cursor < manager->reconciler.tables.count) {
		for (unsigned i = 0;
		     i < PORTS_PER_TURN && manager->cursor < manager->reconciler.tables.count; i++)
			consider(manager, manager->reconciler.tables.items[manager->cursor++]);
	} else if (!reconciler_is_idle(&manager->reconciler)) {
		return;
	} else if (!manager->second_half) {
		manager->second_half = true;
		manager->cursor = 0;
	} else {
		manager->passing = false;
		summarise(manager);
		manager->listener.passed(manager->listener.context, manager->purposes);
	}
	timer_start(&manager->turn, 0);
}

void cc_manager_request(struct cc_manager *manager, unsigned purposes)
{
	manager->pass_is_due = true;
	manager->purposes_due |= purposes;
	timer_start_within(&manager->turn, 0);
}

void cc_manager_halt(struct cc_manager *manager)
{
	reconciler_stop(&manager->reconciler);
	if (manager->passing)
		manager->purposes_due |= manager->purposes;
	manager->passing = manager->pass_is_due = false;
	manager->audit_period = 0;
	timer_stop(&manager->turn);
	timer_stop(&manager->summary);
}

static void take_up_subnet(struct cc_manager *manager)
{
	const struct fabric *fabric = manager->plan.fabric;
	SCRATCH VEC(struct target *) changed = { 0 };

	FOR_EACH_TABLE (struct target, target, &manager->reconciler)
		target->port = NO_INDEX;
	VEC_FOREACH (port, &fabric->ports) {
		const struct node *node = port_node(fabric, port);

		if (!port_is_end(fabric, port) || !port->lid || node->type == NODE_ROUTER ||
		    node->silent)
			continue;

		/* A check must not go on with a LID that may be another port's by now. */
		struct target *target =
			table_get(&manager->reconciler, port->guid, sizeof(*target));
		if (target->epoch != node->epoch || target->lid != port->lid) {
			target->status.support = target->status.log_support = CC_SUPPORT_UNKNOWN;
			VEC_PUSH(&changed, target);
		}
		target->manager = manager;
		target->status.guid = port->guid;
		target->epoch = node->epoch;
		target->lid = port->lid;
		target->port = port_index(fabric, port);
	}
	FOR_EACH_TABLE (struct target, target, &manager->reconciler)
		if (target->port == NO_INDEX)
			VEC_PUSH(&changed, target);
	/* Forgetting one makes room for others, which must then have nothing to send. */
	VEC_FOREACH (target, &changed)
		table_withdraw(&(*target)->table);
	VEC_FOREACH (target, &changed)
		start_afresh(*target, CC_PENDING);
}

void cc_manager_update(struct cc_manager *manager, const struct cc_orders *orders)
{
	struct cc_orders before = manager->orders;

	if (orders->policy != before.policy || orders->may_write != before.may_write) {
		cc_manager_halt(manager);
		manager->purposes_due |= before.policy ? REVIEW : 0;
	}
	manager->orders = *orders;
	subnet_retain(orders->subnet);
	policy_retain(orders->policy);
	manager->plan = cc_plan_of(&orders->policy->congestion, orders->subnet->fabric);
	take_up_subnet(manager);
	subnet_release(before.subnet);
	policy_release(before.policy);
	if (orders->may_write && manager->plan.policy->enabled.given)
		manager->audit_period =
			MAX(AUDIT_LEAST, (usec_t)manager->reconciler.tables.count * AUDIT_PER_PORT);
	if (in_charge(manager) || manager->purposes_due & ~REVIEW)
		cc_manager_request(manager, 0);
}

struct cc_manager *cc_manager_create(struct mad_engine *engine, struct clock *clock,
				     const struct event_sink *events,
				     const struct cc_listener *listener)
{
	struct cc_manager *manager = NEW(struct cc_manager);

	manager->reconciler = (struct reconciler){ &congestion_kind,	   engine,    clock,
						   &manager->audit_period, take_turn, manager };
	reconciler_init(&manager->reconciler);
	manager->events = events;
	manager->listener = *listener;
	timer_init(&manager->turn, clock, take_turn, manager);
	timer_init(&manager->summary, clock, summarise, manager);
	return manager;
}

void cc_manager_destroy(struct cc_manager *manager)
{
	cc_manager_halt(manager);
	subnet_release(manager->orders.subnet);
	policy_release(manager->orders.policy);
	reconciler_free(&manager->reconciler);
	intern_free(&manager->wishes);
	free(manager);
}

cc_status_vec cc_manager_status(const struct cc_manager *manager)
{
	cc_status_vec list = { 0 };

	FOR_EACH_TABLE (struct target, target, &manager->reconciler)
		if (target->port != NO_INDEX)
			VEC_PUSH(&list, target->status);
	return list;
}

void cc_manager_count(const struct cc_manager *manager, unsigned counts[CC_STATES])
{
	memset(counts, 0, CC_STATES * sizeof(*counts));
	FOR_EACH_TABLE (struct target, target, &manager->reconciler)
		counts[target->status.state] += target->port != NO_INDEX;
}

unsigned cc_manager_table_blocks(const struct cc_manager *manager, uint64_t guid)
{
	const struct target *target = table_find(&manager->reconciler, guid);

	return target ? target->status.table_blocks : 0;
}
