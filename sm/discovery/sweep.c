/* What is done by the clock, because traps get lost and other people write to switches.
 *
 * The light sweep asks each switch for its change flag. The audit goes round all agents, a little
 * each second, and reads their attributes again. A standby does no more of that than a master,
 * since it reads everything afresh before it takes over. An observer has to show the fabric as it
 * is, without traps or flags of its own, so its audit is faster. */
#include "sm/discovery/internal.h"

#define TICK (1 * SECONDS)
#define AUDIT_LEAST_PERIOD (60 * SECONDS)

/* SMPs each second. */
enum { AUDIT_LEAST_RATE = 32, FOLLOWING_RATE = 1000 };

/* A larger fabric takes more periods for a sweep, so that a manager at rest stays cheap. */
enum { SWITCHES_IN_A_PERIOD = 1000 };

enum { SMPS_PER_END_PORT = 6, SMPS_PER_SWITCH_PORT = 2 };

static bool is_heard(const struct sm *sm, const struct agent *agent)
{
	return agent->present && !agent_is_silent(sm, agent);
}

void sm_sweep(struct sm *sm)
{
	if (!sm->discovery->root)
		return;
	sm->discovery->sweep.swept_at = clock_now(sm->clock);
	agent_need(sm, sm->discovery->root, NEED_END_PORT);
	VEC_FOREACH (each, &sm->live->switches) {
		struct agent *agent =
			watch_of(sm, fabric_node(sm->live, each->node)->first_port)->agent;

		if (is_heard(sm, agent))
			agent_need(sm, agent, NEED_SWITCH_INFO);
	}

	/* Between two adapters there is no switch to notice a change. */
	struct agent *neighbour = agent_behind(sm, sm->discovery->root->port);
	if (neighbour && !neighbour->is_switch)
		agent_refresh(sm, neighbour);
}

void sm_rediscover(struct sm *sm)
{
	VEC_FOREACH (agent, &sm->discovery->agents)
		agent_refresh(sm, *agent);
}

void sm_recheck(struct sm *sm, uint64_t node_guid)
{
	uint32_t index = fabric_find_node(sm->live, node_guid);

	if (index == NO_INDEX)
		return;

	const struct node *node = fabric_node(sm->live, index);
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		struct agent *agent = watch_of(sm, port)->agent;

		if (agent && agent->port == port)
			agent_refresh(sm, agent);
	}
}

void sm_recheck_port(struct sm *sm, uint64_t node_guid, uint8_t number)
{
	uint32_t port = fabric_find_port(sm->live, node_guid, number);
	const struct agent *agent = port == NO_INDEX ? NULL : watch_of(sm, port)->agent;

	if (agent && agent->is_switch && is_heard(sm, agent))
		port_need(sm, port, NEED_INFO);
}

static unsigned audit_rate(const struct sm *sm)
{
	uint64_t smps = sm->discovery->agents.count * SMPS_PER_END_PORT +
			sm->live->ports.count * SMPS_PER_SWITCH_PORT;

	if (sm->settings.follows)
		return FOLLOWING_RATE;
	return MAX(AUDIT_LEAST_RATE, smps * TICK / sm->settings.audit_period + 1);
}

static bool begin_audit_round(struct sm *sm)
{
	usec_t period = sm->settings.follows ? sm->settings.sweep_period
					     : MIN(sm->settings.audit_period, AUDIT_LEAST_PERIOD);

	if (clock_now(sm->clock) - sm->discovery->sweep.audit_began_at < period)
		return false;
	sm->discovery->sweep.audit_began_at = clock_now(sm->clock);
	sm->discovery->sweep.next_to_audit = 0;
	return true;
}

/* Returns how many SMPs that took, or about. */
static unsigned audit_step(struct sm *sm)
{
	struct agent *agent = sm->discovery->agents.items[sm->discovery->sweep.next_to_audit++];

	if (!is_heard(sm, agent))
		return 0;
	agent_refresh(sm, agent);
	return SMPS_PER_END_PORT + (agent->last_port - agent->port) * SMPS_PER_SWITCH_PORT;
}

static void audit(struct sm *sm)
{
	if ((!sm->settings.follows && !sm->settings.audit_period) ||
	    sm->discovery->hooks.is_busy(sm))
		return;
	if (sm->discovery->sweep.next_to_audit >= sm->discovery->agents.count &&
	    !begin_audit_round(sm))
		return;

	/* A large switch takes several seconds' worth. */
	int *credit = &sm->discovery->sweep.audit_credit;
	*credit = MIN(*credit, 0) + (int)audit_rate(sm);
	while (*credit > 0 && sm->discovery->sweep.next_to_audit < sm->discovery->agents.count)
		*credit -= (int)audit_step(sm);
}

void sweep_defer(struct sm *sm, const struct agent *agent, unsigned needs)
{
	uint32_t before = map_get(&sm->discovery->sweep.deferred, agent->index);

	map_put(&sm->discovery->sweep.deferred, agent->index,
		needs | (before == NO_INDEX ? 0 : before));
}

static bool sweep_is_due(const struct sm *sm)
{
	usec_t switches = MAX(sm->live->switches.count, SWITCHES_IN_A_PERIOD);

	return clock_now(sm->clock) - sm->discovery->sweep.swept_at >=
	       sm->settings.sweep_period * switches / SWITCHES_IN_A_PERIOD;
}

void sweep_tick(void *context)
{
	struct sm *sm = context;

	timer_start(&sm->discovery->sweep.tick, MIN(TICK, sm->settings.sweep_period));
	identity_seek_root(sm);
	snapshot_prepare(sm);
	if (!sm->discovery->root || !sm->discovery->discovered)
		return;
	/* No trap tells of the manager's own link. */
	agent_need(sm, sm->discovery->root, NEED_END_PORT);
	if (sm->paused)
		return;
	MAP_FOREACH (entry, &sm->discovery->sweep.deferred)
		agent_prompt(sm, sm->discovery->agents.items[entry->key], entry->value);
	map_free(&sm->discovery->sweep.deferred);
	if (sweep_is_due(sm))
		sm_sweep(sm);
	audit(sm);
}
