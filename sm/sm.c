#include "sm/apply/apply.h"
#include "sm/discovery/identity.h"
#include "sm/tables/forwarding.h"

/* Reading has paused. Decide what is still open, which may call for more. */
static void settle(void *context)
{
	struct sm *sm = context;

	if (sm->observing || !sm->root)
		return;
	if (sm->routes_stale)
		paths_recompute(sm);
	links_settle_claims(sm);
	if (sm->observing)
		return;
	if (!sm->discovered) {
		sm->swept_at = sm->audit_began_at = clock_now(sm->clock);
		sm->audit_agent = NO_INDEX;
		sm->discovered = true;
	}
	if (sm->listener.observed)
		sm->listener.observed(sm->listener.context);
}

static void port_presence_changed(void *context, bool present)
{
	struct sm *sm = context;

	sm->root = NULL;
	paths_recompute(sm);
	if (present)
		identity_seek_root(sm);
}

struct sm *sm_create(struct mad_engine *engine, struct clock *clock,
		     const struct event_sink *events, const struct sm_listener *listener)
{
	size_t lid_bytes = (LID_UNICAST_MAX + 1) * sizeof(uint32_t);
	struct sm *sm = NEW(struct sm);

	sm->engine = engine;
	sm->clock = clock;
	sm->events = events;
	sm->listener = *listener;
	sm->settings =
		(struct sm_settings){ .sweep_period = 5 * SECONDS, .backoff_max = 10 * SECONDS };
	sm->live = fabric_create();
	sm->spare = fabric_create();
	sm->port_by_lid = memset(xmalloc(lid_bytes), 0xff, lid_bytes);
	paths_init(sm);
	timer_init(&sm->settle, clock, settle, sm);
	timer_init(&sm->spare_timer, clock, spare_prepare, sm);
	timer_init(&sm->tick, clock, sweep_tick, sm);
	timer_start(&sm->tick, 0);
	mad_engine_handle(engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, traps_receive, sm);
	mad_engine_watch_port(engine, port_presence_changed, sm);
	return sm;
}

void sm_stop(struct sm *sm)
{
	mad_engine_handle(sm->engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, NULL, NULL);
	mad_engine_watch_port(sm->engine, NULL, NULL);
	apply_discard(sm);
	forwarding_stop_reading(sm);
	mad_cancel(sm->engine, sm);
	while (sm->problems.count)
		problem_drop(sm, sm->problems.items[sm->problems.count - 1]->port);
	timer_stop(&sm->settle);
	timer_stop(&sm->spare_timer);
	timer_stop(&sm->tick);
	timer_stop(&sm->doubt);
}

void sm_destroy(struct sm *sm)
{
	sm_stop(sm);
	VEC_FOREACH (agent, &sm->agents) {
		forwarding_forget(*agent);
		free(*agent);
	}
	subnet_release(sm->installed);
	fabric_destroy(sm->live);
	fabric_destroy(sm->spare);
	free(sm->port_by_lid);
	VEC_FREE(&sm->m_keys);
	VEC_FREE(&sm->watches);
	VEC_FREE(&sm->agents);
	VEC_FREE(&sm->errands);
	VEC_FREE(&sm->free_errands);
	VEC_FREE(&sm->doubted);
	VEC_FREE(&sm->open_claims);
	VEC_FREE(&sm->problems);
	free(sm);
}

void sm_configure(struct sm *sm, const struct sm_settings *settings)
{
	sm->settings = *settings;
}

void sm_set_m_keys(struct sm *sm, const struct m_key_scheme *schemes, unsigned count)
{
	sm->m_keys.count = 0;
	for (unsigned i = 0; i < count; i++)
		if (schemes[i].secret)
			VEC_PUSH(&sm->m_keys, schemes[i]);
}

void sm_set_master(struct sm *sm, bool master)
{
	if (master == sm->master)
		return;
	sm->master = master;
	sm->multicast_top = 0;
	apply_interrupt(sm);
	sm->generation++;
	VEC_FOREACH (each, &sm->agents) {
		struct agent *agent = *each;

		if (!agent->present)
			continue;
		agent_forget_settings(sm, agent);
		if (master && agent->change_flagged)
			agent_need(sm, agent, NEED_SWITCH_WRITE);
	}
	timer_start(&sm->settle, 0);
}

void sm_pause(struct sm *sm, bool paused)
{
	sm->paused = paused;
}

const struct fabric *sm_fabric(const struct sm *sm)
{
	return sm->live;
}

bool sm_node_present(const struct sm *sm, uint32_t index)
{
	const struct node *node = fabric_node(sm->live, index);

	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct agent *agent = watch_of(sm, node->first_port + number)->agent;

		if (agent && agent->present)
			return true;
	}
	return false;
}

bool sm_nodes_met(const struct sm *sm, uint32_t gone, uint32_t present)
{
	usec_t last_seen_at = 0, found_at = NEVER;

	VEC_FOREACH (each, &sm->agents) {
		const struct agent *agent = *each;

		if (agent->node == gone)
			last_seen_at = MAX(last_seen_at, agent->last_seen_at);
		else if (agent->node == present && agent->present)
			found_at = MIN(found_at, agent->found_at);
	}
	return found_at < last_seen_at;
}

uint64_t sm_generation(const struct sm *sm)
{
	return sm->generation;
}

uint64_t sm_detail_generation(const struct sm *sm)
{
	return sm->detail_generation;
}

uint32_t sm_epoch(const struct sm *sm)
{
	return sm->next_epoch;
}

bool sm_observing(const struct sm *sm)
{
	return sm->observing || !sm->root || timer_running(&sm->settle);
}

bool sm_has_blind_spot(const struct sm *sm)
{
	for (uint32_t port = 0; port < sm->live->ports.count; port++) {
		const struct port_watch *watch = watch_of(sm, port);

		if (live_port(sm, port)->state != PORT_ACTIVE || watch->problem)
			continue;
		if (watch->agent->reading && !watch->agent->complete)
			return true;
		if (live_port(sm, port)->peer == NO_INDEX && (watch->probing || watch->claim_open))
			return true;
	}
	return false;
}

void sm_request_reregistration(struct sm *sm)
{
	sm->reregister = true;
}

void sm_command_port(struct sm *sm, uint64_t node_guid, uint8_t number, enum port_command command,
		     mad_done_fn *done, void *context)
{
	uint32_t port = fabric_find_port(sm->live, node_guid, number);
	uint8_t info[SMP_DATA_BYTES] = { 0 };
	/* Each further attempt would reset the link again. */
	bool unanswerable =
		command == PORT_COMMAND_RESET && sm_is_reached_through(sm, node_guid, number);

	if (port != NO_INDEX)
		memcpy(info, live_port(sm, port)->info, sizeof(info));
	port_info_clear_commands(info);
	port_info_set(info, FIELD_MTU, MAX(port_info_get(info, FIELD_MTU), MTU_256));
	port_info_set(info, FIELD_STATE, command == PORT_COMMAND_ENABLE ? 0 : PORT_DOWN);
	port_info_set(info, FIELD_PHYSICAL_STATE,
		      command == PORT_COMMAND_DISABLE ? PHYSICAL_DISABLED : PHYSICAL_POLLING);
	sm_submit(sm, node_guid, number,
		  (struct mad_request){
			  .method = UMAD_METHOD_SET,
			  .attribute = UMAD_SM_ATTR_PORT_INFO,
			  .modifier = port == NO_INDEX ? number : port_info_modifier(sm, port),
			  .data = info,
			  .data_length = sizeof(info),
			  .priority = MAD_PRIORITY_URGENT,
			  .attempts = unanswerable ? 1 : 0,
			  .done = done,
			  .context = context,
		  });
	/* A change that a Set caused raises no flag. The second look is for a Set that was
	 * repeated. */
	if (port == NO_INDEX || !watch_of(sm, port)->agent)
		return;
	port_need(sm, port, NEED_INFO);
	watch_of(sm, port)->needs |= NEED_INFO;
	watch_of(sm, port)->agent->deferred_needs |= NEED_PORTS;
	sm->needs_deferred = true;
}
