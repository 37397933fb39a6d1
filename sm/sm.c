/* Puts the modules together: discovery tells the others what becomes of each agent. */
#include "sm/apply/apply.h"
#include "sm/tables/forwarding.h"
#include "sm/tables/port_tables.h"
#include "sm/virtual/virtual.h"

static void agent_reset(struct sm *sm, uint32_t end_port)
{
	forwarding_forget(sm, end_port);
	port_tables_forget(sm, end_port);
	virtual_forget(sm, end_port);
	apply_drop_agent(sm, end_port);
}

static void agent_turn(struct sm *sm, uint32_t end_port)
{
	virtual_take_turn(sm, end_port);
	apply_take_turn(sm, end_port);
}

static bool is_busy(const struct sm *sm)
{
	return apply_is_running(sm) || forwarding_is_reading(sm);
}

struct sm *sm_create(struct mad_engine *engine, struct clock *clock,
		     const struct event_sink *events, const struct sm_listener *listener)
{
	struct sm *sm = NEW(struct sm);

	*sm = (struct sm){ engine, clock, events, *listener,
			   .settings = { .sweep_period = 5 * SECONDS,
					 .backoff_max = 10 * SECONDS } };
	discovery_create(sm, &(struct discovery_hooks){ agent_turn, agent_reset, apply_drop_cable,
							port_tables_forget_qos, apply_smp_ended,
							is_busy, virtual_prompt });
	forwarding_create(sm, apply_advance);
	port_tables_create(sm);
	virtual_create(sm, apply_take_turn);
	apply_create(sm);
	return sm;
}

void sm_stop(struct sm *sm)
{
	apply_stop(sm);
	forwarding_stop(sm);
	port_tables_stop(sm);
	virtual_stop(sm);
	discovery_stop(sm);
}

void sm_destroy(struct sm *sm)
{
	sm_stop(sm);
	apply_destroy(sm);
	forwarding_destroy(sm);
	port_tables_destroy(sm);
	virtual_destroy(sm);
	discovery_destroy(sm);
	free(sm);
}

void sm_configure(struct sm *sm, const struct sm_settings *settings)
{
	enum virtual_ports_mode before = sm->settings.virtual_ports;

	sm->settings = *settings;
	sm_pause(sm, sm->paused);
	virtual_configure(sm, before);
}

void sm_pause(struct sm *sm, bool paused)
{
	sm->paused = paused;
	sm->audit_period = paused ? 0 : sm->settings.audit_period;
}

void sm_set_master(struct sm *sm, bool master)
{
	if (master == sm->master)
		return;
	sm->master = master;
	apply_interrupt(sm);
	discovery_role_changed(sm);
}

void sm_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	discovery_each_shortfall(sm, visit, context);
	port_tables_each_shortfall(sm, visit, context);
	virtual_each_shortfall(sm, visit, context);
}

bool sm_has_blind_spot(const struct sm *sm)
{
	return virtual_has_blind_spot(sm) || discovery_has_blind_spot(sm);
}

bool sm_pkeys_are_known(const struct sm *sm, uint32_t port)
{
	return !sm_virtual_port_lags(sm, port) &&
	       (live_port(sm, port)->vport || port_pkeys_are_known(sm, port));
}

const struct fabric *sm_fabric(const struct sm *sm)
{
	return sm->live;
}

bool sm_observing(const struct sm *sm)
{
	return discovery_is_reading(sm) || apply_has_stragglers(sm);
}
