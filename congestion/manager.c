/* Passes: which port is visited when. */
#include "congestion/targets.h"

enum { PORTS_PER_TURN = 200 }; /* of the loop */

/* Audits cost a few Gets for each port, so larger fabrics get fewer. */
#define AUDIT_LEAST (10 * SECONDS)
#define AUDIT_PER_PORT (20 * MILLISECONDS)

static bool in_charge(const struct cc_manager *manager)
{
	return manager->orders.may_write && manager->plan.policy->enabled.given;
}

static bool make_visit_wish(struct cc_visit *visit)
{
	const struct slot *slot = CONTAINER_OF(visit, struct slot, visit);
	const struct target *target = &slot->manager->targets.items[slot->target];

	return target_wish(slot->manager, target, visit->goal, visit->table_blocks, &visit->wish);
}

static void visited(struct cc_visit *visit)
{
	struct slot *slot = CONTAINER_OF(visit, struct slot, visit);
	struct cc_manager *manager = slot->manager;

	target_record(manager, &manager->targets.items[slot->target], visit);
	slot->target = NO_INDEX;
	manager->visiting--;
	timer_start_within(&manager->turn, 0);
}

static void start_visit(struct cc_manager *manager, struct target *target, enum cc_goal goal)
{
	struct slot *slot = manager->slots;

	while (slot->target != NO_INDEX)
		slot++;
	slot->target = target - manager->targets.items;
	slot->visit = (struct cc_visit){
		.engine = manager->engine,
		.node_guid = node_of(manager, target)->guid,
		.lid = port_of(manager, target)->lid,
		.is_switch = node_of(manager, target)->type == NODE_SWITCH,
		.may_write = manager->orders.may_write,
		.reads_log = manager->errands & CC_READ_LOGS,
		.goal = goal,
		.keys = { manager->orders.policy->keys.cc_key.value, manager->orders.former_key },
		.make_wish = make_visit_wish,
		.done = visited,
	};
	memcpy(slot->visit.tolerated, target->tolerated, sizeof(target->tolerated));
	manager->visiting++;
	cc_visit_start(&slot->visit);
}

static void consider(struct cc_manager *manager, struct target *target)
{
	bool switches_now = manager->second_half == (manager->plan.policy->enabled.value != 0);

	if (target->port == NO_INDEX ||
	    (node_of(manager, target)->type == NODE_SWITCH) != switches_now)
		return;

	enum cc_goal goal = target_goal(manager, target);

	if (target_needs_visit(manager, target, goal))
		start_visit(manager, target, goal);
}

static void report(struct cc_manager *manager)
{
	unsigned counts[CC_STATES];

	cc_manager_count(manager, counts);
	if (!manager->written && !memcmp(counts, manager->reported, sizeof(counts)))
		return;
	memcpy(manager->reported, counts, sizeof(counts));
	event_emit(
		manager->events, (struct event){ LOG_LEVEL_INFO, "congestion-control" },
		"congestion control is %s: %u in step (%u written), %u without support, %u failed",
		manager->plan.policy->enabled.value ? "on" : "off", counts[CC_IN_STEP],
		manager->written, counts[CC_SKIPPED], counts[CC_FAILED]);
}

static void plan_next_passes(struct cc_manager *manager)
{
	usec_t now = clock_now(manager->clock);

	timer_start_within(&manager->audit,
			   MAX(AUDIT_LEAST, (usec_t)manager->targets.count * AUDIT_PER_PORT));
	VEC_FOREACH (target, &manager->targets)
		if (target->port != NO_INDEX && target->status.state == CC_FAILED)
			timer_start_within(&manager->retry,
					   MAX(RETRY_FAILED, target->retry_at - now));
}

static void end_pass(struct cc_manager *manager)
{
	manager->passing = false;
	if (in_charge(manager)) {
		report(manager);
		plan_next_passes(manager);
	}
	manager->listener.passed(manager->listener.context, manager->errands);
}

static void take_turn(void *context)
{
	struct cc_manager *manager = context;

	if (!manager->passing) {
		if (!manager->pass_is_due)
			return;
		manager->errands = manager->errands_due;
		manager->passing = true;
		manager->pass_is_due = manager->second_half = false;
		manager->errands_due = manager->cursor = manager->written = 0;
	}
	for (unsigned left = PORTS_PER_TURN; left; left--) {
		if (manager->cursor < manager->targets.count && manager->visiting < VISITS) {
			consider(manager, &manager->targets.items[manager->cursor++]);
		} else if (manager->visiting) {
			return;
		} else if (!manager->second_half) {
			manager->second_half = true;
			manager->cursor = 0;
		} else {
			end_pass(manager);
			break;
		}
	}
	timer_start(&manager->turn, 0);
}

void cc_manager_request(struct cc_manager *manager, unsigned errands)
{
	manager->pass_is_due = true;
	manager->errands_due |= errands;
	timer_start_within(&manager->turn, 0);
}

static void audit_due(void *manager)
{
	cc_manager_request(manager, AUDIT);
}

static void retry_due(void *manager)
{
	cc_manager_request(manager, 0);
}

static void drop_visit(struct slot *slot)
{
	if (slot->target == NO_INDEX)
		return;
	mad_cancel(slot->manager->engine, &slot->visit);
	slot->target = NO_INDEX;
	slot->manager->visiting--;
}

void cc_manager_halt(struct cc_manager *manager)
{
	for (unsigned i = 0; i < VISITS; i++)
		drop_visit(&manager->slots[i]);
	if (manager->passing)
		manager->errands_due |= manager->errands;
	manager->passing = manager->pass_is_due = false;
	timer_stop(&manager->turn);
	timer_stop(&manager->audit);
	timer_stop(&manager->retry);
}

static void note_port(struct cc_manager *manager, const struct port *port, const struct node *node)
{
	uint32_t index = map_get(&manager->target_by_guid, port->guid);

	if (index == NO_INDEX) {
		index = manager->targets.count;
		map_put(&manager->target_by_guid, port->guid, index);
		VEC_PUSH(&manager->targets, (struct target){ .status.guid = port->guid });
	}

	struct target *target = &manager->targets.items[index];

	if (target->epoch != node->epoch) {
		target_start_afresh(target);
		target->status.support = CC_SUPPORT_UNKNOWN;
	}
	target->epoch = node->epoch;
	target->port = port_index(manager->plan.fabric, port);
}

static void take_up_subnet(struct cc_manager *manager)
{
	const struct fabric *fabric = manager->plan.fabric;

	VEC_FOREACH (target, &manager->targets)
		target->port = NO_INDEX;
	VEC_FOREACH (port, &fabric->ports) {
		const struct node *node = port_node(fabric, port);

		if (port_is_end(fabric, port) && port->lid && node->type != NODE_ROUTER &&
		    !node->silent)
			note_port(manager, port, node);
	}
	VEC_FOREACH (target, &manager->targets)
		if (target->port == NO_INDEX)
			target_start_afresh(target);

	/* A visit must not go on with a LID that may be another port's by now. */
	for (struct slot *slot = manager->slots; slot < manager->slots + VISITS; slot++) {
		if (slot->target == NO_INDEX)
			continue;

		const struct target *target = &manager->targets.items[slot->target];

		if (target->port == NO_INDEX || port_of(manager, target)->lid != slot->visit.lid)
			drop_visit(slot);
	}
}

void cc_manager_update(struct cc_manager *manager, const struct cc_orders *orders)
{
	struct cc_orders before = manager->orders;

	if (orders->policy != before.policy || orders->may_write != before.may_write) {
		cc_manager_halt(manager);
		manager->errands_due |= before.policy ? AUDIT : 0;
	}
	manager->orders = *orders;
	subnet_retain(orders->subnet);
	policy_retain(orders->policy);
	manager->plan = cc_plan_of(&orders->policy->congestion, orders->subnet->fabric);
	take_up_subnet(manager);
	subnet_release(before.subnet);
	policy_release(before.policy);
	if (in_charge(manager) || manager->errands_due & ~AUDIT)
		cc_manager_request(manager, 0);
	else if (manager->passing) /* it may have been waiting for a visit that was just dropped */
		timer_start_within(&manager->turn, 0);
}

struct cc_manager *cc_manager_create(struct mad_engine *engine, struct clock *clock,
				     const struct event_sink *events,
				     const struct cc_listener *listener)
{
	struct cc_manager *manager = NEW(struct cc_manager);

	manager->engine = engine;
	manager->clock = clock;
	manager->events = events;
	manager->listener = *listener;
	timer_init(&manager->turn, clock, take_turn, manager);
	timer_init(&manager->audit, clock, audit_due, manager);
	timer_init(&manager->retry, clock, retry_due, manager);
	for (unsigned i = 0; i < VISITS; i++)
		manager->slots[i] = (struct slot){ .manager = manager, .target = NO_INDEX };
	return manager;
}

void cc_manager_destroy(struct cc_manager *manager)
{
	cc_manager_halt(manager);
	subnet_release(manager->orders.subnet);
	policy_release(manager->orders.policy);
	VEC_FREE(&manager->targets);
	map_free(&manager->target_by_guid);
	free(manager);
}

cc_status_vec cc_manager_status(const struct cc_manager *manager)
{
	cc_status_vec list = { 0 };

	VEC_FOREACH (target, &manager->targets)
		if (target->port != NO_INDEX)
			VEC_PUSH(&list, target->status);
	return list;
}

void cc_manager_count(const struct cc_manager *manager, unsigned counts[CC_STATES])
{
	memset(counts, 0, CC_STATES * sizeof(*counts));
	VEC_FOREACH (target, &manager->targets)
		counts[target->status.state] += target->port != NO_INDEX;
}

unsigned cc_manager_table_blocks(const struct cc_manager *manager, uint64_t guid)
{
	uint32_t index = map_get(&manager->target_by_guid, guid);

	return index == NO_INDEX ? 0 : manager->targets.items[index].status.table_blocks;
}
