/* The life of the live model, and questions about it. */
#include "sm/discovery/internal.h"

/* Reading has paused. Decide what is still open, which may call for more. */
static void settle(void *context)
{
	struct sm *sm = context;
	struct discovery *self = sm->discovery;

	if (self->observing || !self->root)
		return;
	if (self->routes_stale)
		paths_recompute(sm);
	links_settle_claims(sm);
	if (self->observing)
		return;
	if (!self->discovered) {
		self->sweep.swept_at = self->sweep.audit_began_at = clock_now(sm->clock);
		self->sweep.next_to_audit = NO_INDEX;
		self->discovered = true;
	}
	if (sm->listener.observed)
		sm->listener.observed(sm->listener.context);
}

void discovery_announce(struct sm *sm, bool replan)
{
	sm->discovery->generation += replan;
	timer_start(&sm->discovery->settle, 0);
}

static void port_presence_changed(void *context, bool present)
{
	struct sm *sm = context;

	sm->discovery->root = NULL;
	paths_recompute(sm);
	if (present)
		identity_seek_root(sm);
}

void discovery_create(struct sm *sm, const struct discovery_hooks *hooks)
{
	size_t lid_bytes = (LID_UNICAST_MAX + 1) * sizeof(uint32_t);
	struct discovery *self = sm->discovery = NEW(struct discovery);

	sm->live = fabric_create();
	self->sm = sm;
	self->hooks = *hooks;
	self->snapshot.spare = fabric_create();
	self->absorb.port_by_lid = memset(xmalloc(lid_bytes), 0xff, lid_bytes);
	paths_init(sm);
	timer_init(&self->settle, sm->clock, settle, sm);
	timer_init(&self->snapshot.prepare, sm->clock, snapshot_prepare, sm);
	timer_init(&self->sweep.tick, sm->clock, sweep_tick, sm);
	timer_start(&self->sweep.tick, 0);
	mad_engine_handle(sm->engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, traps_receive,
			  sm);
	mad_engine_watch_port(sm->engine, port_presence_changed, sm);
}

void discovery_stop(struct sm *sm)
{
	mad_engine_handle(sm->engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, NULL, NULL);
	mad_engine_watch_port(sm->engine, NULL, NULL);
	mad_cancel(sm->engine, sm);
	problems_drop_all(sm);
	timer_stop(&sm->discovery->settle);
	timer_stop(&sm->discovery->snapshot.prepare);
	timer_stop(&sm->discovery->sweep.tick);
	timer_stop(&sm->discovery->paths.doubt);
}

void discovery_destroy(struct sm *sm)
{
	struct discovery *self = sm->discovery;

	VEC_FOREACH (agent, &self->agents)
		free(*agent);
	fabric_destroy(sm->live);
	fabric_destroy(self->snapshot.spare);
	free(self->absorb.port_by_lid);
	map_free(&self->sweep.deferred);
	VEC_FREE(&self->watches);
	VEC_FREE(&self->agents);
	VEC_FREE(&self->agent.transactions);
	VEC_FREE(&self->agent.free);
	VEC_FREE(&self->m_keys.schemes);
	VEC_FREE(&self->paths.doubted);
	VEC_FREE(&self->links.open_claims);
	VEC_FREE(&self->problems.all);
	VEC_FREE(&self->traps.senders);
	free(self);
}

void discovery_role_changed(struct sm *sm)
{
	sm->discovery->absorb.multicast_top = 0;
	VEC_FOREACH (agent, &sm->discovery->agents) {
		if ((*agent)->present)
			agent_forget_settings(sm, *agent);
		if (sm->master && (*agent)->change_flagged)
			agent_need(sm, *agent, NEED_SWITCH_WRITE);
	}
	discovery_announce(sm, true);
}

bool discovery_is_reading(const struct sm *sm)
{
	const struct discovery *self = sm->discovery;

	return self->observing || !self->root || timer_running(&self->settle);
}

uint32_t nth_agent(const struct sm *sm, uint32_t n)
{
	return n < sm->discovery->agents.count ? sm->discovery->agents.items[n]->port : NO_INDEX;
}

uint32_t own_end_port(const struct sm *sm)
{
	return sm->discovery->root ? sm->discovery->root->port : NO_INDEX;
}

uint64_t believed_m_key(const struct sm *sm, uint32_t port)
{
	return port == NO_INDEX ? 0 : watch_of(sm, port)->agent->m_key;
}

void recheck_switch(struct sm *sm, uint32_t end_port)
{
	agent_need(sm, watch_of(sm, end_port)->agent, NEED_SWITCH_INFO);
}

bool sm_node_present(const struct sm *sm, uint32_t index)
{
	const struct node *node = fabric_node(sm->live, index);

	for (unsigned number = 0; number <= node->port_count; number++)
		if (condition_of(sm, node->first_port + number))
			return true;
	return false;
}

bool sm_nodes_met(const struct sm *sm, uint32_t gone, uint32_t present)
{
	usec_t last_seen_at = 0, found_at = NEVER;

	VEC_FOREACH (agent, &sm->discovery->agents) {
		uint32_t node = live_port(sm, (*agent)->port)->node;

		if (node == gone)
			last_seen_at = MAX(last_seen_at, (*agent)->last_seen_at);
		else if (node == present && (*agent)->present)
			found_at = MIN(found_at, (*agent)->found_at);
	}
	return found_at < last_seen_at;
}

uint64_t sm_generation(const struct sm *sm)
{
	return sm->discovery->generation;
}

uint64_t sm_news(const struct sm *sm)
{
	return sm->discovery->generation - sm->discovery->losses;
}

uint64_t sm_detail_generation(const struct sm *sm)
{
	return sm->discovery->detail_generation;
}

uint32_t sm_epoch(const struct sm *sm)
{
	return sm->discovery->agent.epoch;
}

bool discovery_has_blind_spot(const struct sm *sm)
{
	for (uint32_t port = 0; port < sm->live->ports.count; port++) {
		const struct port_watch *watch = watch_of(sm, port);

		if (live_port(sm, port)->state != PORT_ACTIVE || watch->problem)
			continue;
		if (watch->agent->counted && !watch->agent->complete)
			return true;
		if (live_port(sm, port)->peer == NO_INDEX && (watch->probing || watch->claim_open))
			return true;
	}
	return false;
}
