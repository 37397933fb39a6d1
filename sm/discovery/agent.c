/* Sends SMPs for agents, keeps count of what is on its way, and decides when silence is a fault. */
#include "fabric/names.h"
#include "sm/apply/apply.h"
#include "sm/tables/forwarding.h"

/* One lost transaction is bad luck on a lossy link. */
enum { FAILURES_UNTIL_SICK = 2 };

/* The engine holds back what the node's own window has no room for. */
enum { ERRANDS_PER_AGENT = 4 };

struct agent *agent_create(struct sm *sm, uint32_t end_port)
{
	struct agent *agent = NEW(struct agent);

	agent->index = sm->agents.count;
	agent->port = end_port;
	agent->node = live_port(sm, end_port)->node;
	agent->is_switch = agent_node(sm, agent)->type == NODE_SWITCH;
	agent->via = NO_INDEX;
	VEC_PUSH(&sm->agents, agent);
	for (uint32_t port = end_port; port <= agent_last_port(sm, agent); port++)
		watch_of(sm, port)->agent = agent;
	return agent;
}

static void stop_observing_one(struct sm *sm)
{
	if (!--sm->observing)
		timer_start(&sm->settle, 0);
}

static void count_as_reading(struct sm *sm, struct agent *agent, bool reading)
{
	if (reading == agent->reading)
		return;
	agent->reading = reading;
	if (reading)
		sm->observing++;
	else
		stop_observing_one(sm);
}

static bool has_room(const struct agent *agent)
{
	/* While it is being discovered, probes from its neighbours reach it unannounced. */
	return !agent->exclusive &&
	       agent->reads + agent->writes < (agent->complete ? ERRANDS_PER_AGENT : 1);
}

void agent_pump(struct sm *sm, struct agent *agent)
{
	bool answers = agent->present && !agent_has(sm, agent, PROBLEM_SILENT);

	while (answers && has_room(agent) && read_next(sm, agent))
		continue;
	count_as_reading(sm, agent, answers && (agent->needs || agent->reads));
	if (answers && !agent->reading && !agent->complete) {
		agent->complete = true;
		sm->generation++;
		if (agent->via != NO_INDEX)
			links_report(sm, agent->via, true);
	}
	if (!agent->in_stage)
		return;
	while (!agent->reading && has_room(agent) && apply_next(sm, agent))
		continue;
	count_as_reading(sm, agent, answers && (agent->needs || agent->reads));
	if (!agent->reading && !agent->writes)
		apply_leave_stage(sm, agent);
}

void agent_need(struct sm *sm, struct agent *agent, unsigned needs)
{
	if (!agent->present)
		return;
	if (!agent->is_switch)
		needs &= ~(NEED_SWITCH_INFO | NEED_SWITCH_WRITE);
	agent->needs |= needs;
	agent_pump(sm, agent);
}

void port_need(struct sm *sm, uint32_t port, unsigned needs)
{
	struct agent *agent = watch_of(sm, port)->agent;
	bool is_end = port == agent->port;

	if (!agent->present)
		return;
	watch_of(sm, port)->needs |= is_end ? needs & NEED_PROBE : needs;
	agent_need(sm, agent, NEED_PORTS | (is_end && (needs & NEED_INFO) ? NEED_END_PORT : 0));
}

void agent_refresh(struct sm *sm, struct agent *agent)
{
	if (!agent->present)
		return;
	for (uint32_t port = agent->port + 1; port <= agent_last_port(sm, agent); port++)
		watch_of(sm, port)->needs |= NEED_INFO | NEED_PROBE;
	if (agent == sm->root && !agent->is_switch)
		watch_of(sm, agent->port)->needs |= NEED_PROBE;
	agent_need(sm, agent,
		   NEED_SWITCH_INFO | NEED_END_PORT | NEED_DESCRIPTION | NEED_PKEYS | NEED_PORTS);
}

void agent_forget_settings(struct sm *sm, struct agent *agent)
{
	agent_node(sm, agent)->epoch = ++sm->next_epoch;
	forwarding_forget(agent);
	agent->table_unread = false;
	agent->failed_readings = 0;
	for (uint32_t port = agent->port; port <= agent_last_port(sm, agent); port++) {
		live_port(sm, port)->qos = 0;
		watch_of(sm, port)->item = watch_of(sm, port)->pkey_blocks_read = 0;
		if (port != agent->port)
			live_port(sm, port)->pkeys = 0;
	}
	sm->generation++;
}

void agent_arrive(struct sm *sm, struct agent *agent, uint32_t via)
{
	agent->present = true;
	agent->via = via;
	agent->hops = via == NO_INDEX ? 0 : watch_of(sm, via)->agent->hops + 1;
	agent->found_at = agent->answered_at = clock_now(sm->clock);
	agent_forget_settings(sm, agent);
	agent_refresh(sm, agent);
}

/* As a rule. A node that is swapped unnoticed may go only after its successor was found. */
#define LOSS_NOTICED_WITHIN (30 * SECONDS)

void agent_depart(struct sm *sm, struct agent *agent)
{
	count_as_reading(sm, agent, false);
	if (agent->in_stage)
		apply_leave_stage(sm, agent);
	forwarding_forget(agent);
	for (uint32_t port = agent->port; port <= agent_last_port(sm, agent); port++) {
		struct port_watch *watch = watch_of(sm, port);

		if (watch->probing && watch->probe_counted)
			stop_observing_one(sm);
		problem_drop(sm, port);
		fabric_disconnect(sm->live, port);
		live_port(sm, port)->state = PORT_DOWN;
		*watch = (struct port_watch){ .agent = agent, .unkept = watch->unkept };
	}
	*agent = (struct agent){
		.index = agent->index,
		.node = agent->node,
		.port = agent->port,
		.is_switch = agent->is_switch,
		.via = NO_INDEX,
		.serial = agent->serial + 1,
		.m_key = agent->m_key,
		.last_seen_at = MAX(agent->answered_at, clock_now(sm->clock) - LOSS_NOTICED_WITHIN),
		.trap_limit = agent->trap_limit,
		.flood_named = agent->flood_named,
	};
	sm->generation++;
}

bool agent_carries_traffic(const struct sm *sm, const struct agent *agent)
{
	for (uint32_t port = agent->port + agent->is_switch; port <= agent_last_port(sm, agent);
	     port++)
		if (live_port(sm, port)->state == PORT_ACTIVE)
			return lid_is_unicast(live_port(sm, agent->port)->lid);
	return false;
}

static void count_timeout(struct sm *sm, const struct errand *errand)
{
	struct agent *agent = errand->agent;
	struct name name = port_label(sm->live, live_port(sm, agent->port));
	const char *attribute = smp_attribute_name(errand->smp.attribute);

	if (agent->is_switch)
		name = node_label(sm->live, agent_node(sm, agent));
	if (!path_is_proven(sm, agent, errand->started))
		return;
	if (errand->smp.method == UMAD_METHOD_GET) {
		if (++agent->get_failures >= FAILURES_UNTIL_SICK)
			problem_raise(sm, agent->port, PROBLEM_SILENT, NULL,
				      "%s does not answer (timeout on Get %s)", name.text,
				      attribute);
	} else if (++agent->set_failures >= FAILURES_UNTIL_SICK && !agent_is_sick(sm, agent)) {
		problem_raise(sm, agent->port, PROBLEM_UNWRITABLE, &errand->smp,
			      "%s does not answer Sets (timeout on %s); it may have another M_Key",
			      name.text, attribute);
	}
}

static void count_outcome(struct sm *sm, const struct errand *errand,
			  const struct mad_result *result)
{
	struct agent *agent = errand->agent;
	bool is_set = errand->smp.method == UMAD_METHOD_SET;

	if (errand->kind == ERRAND_PROBE)
		return;
	if (result->mad) {
		agent->answered_at = clock_now(sm->clock);
		agent->get_failures = 0;
	}
	if (is_set && result->outcome == MAD_ANSWERED)
		agent->set_failures = 0;
	if (is_set && result->outcome == MAD_UNREACHABLE)
		apply_interrupt(sm);
	else if (!result->mad && errand->kind != ERRAND_ASIDE)
		count_timeout(sm, errand);
}

static void release(struct sm *sm, const struct errand *errand)
{
	struct agent *agent = errand->agent;

	if (errand->kind == ERRAND_ASIDE)
		return;
	if (errand->kind == ERRAND_PROBE) {
		watch_of(sm, errand->port)->probing = false;
		agent->needs |= watch_of(sm, errand->port)->needs ? NEED_PORTS : 0;
		return;
	}
	agent->reads -= errand->kind == ERRAND_READ;
	agent->writes -= errand->kind == ERRAND_WRITE;
	agent->exclusive &= agent->reads + agent->writes > 0;
	if (errand->port != NO_INDEX)
		watch_of(sm, errand->port)->busy = false;
}

static void errand_done(void *context, const struct mad_result *result)
{
	struct sm *sm = context;
	struct errand errand = sm->errands.items[result->tag];

	VEC_PUSH(&sm->free_errands, result->tag);
	if (errand.serial != errand.agent->serial)
		return;

	/* The agent stays as it is until the handler has had its say. */
	count_outcome(sm, &errand, result);
	errand.handle(sm, &errand, result);
	if (errand.serial != errand.agent->serial)
		return;
	release(sm, &errand);
	if (errand.counted)
		stop_observing_one(sm);
	agent_pump(sm, errand.agent);
	apply_admit_agents(sm, 1);
}

static uint32_t keep_errand(struct sm *sm, const struct errand *errand)
{
	if (!sm->free_errands.count) {
		VEC_PUSH(&sm->errands, *errand);
		return sm->errands.count - 1;
	}

	uint32_t index = sm->free_errands.items[--sm->free_errands.count];
	sm->errands.items[index] = *errand;
	return index;
}

void errand_send(struct sm *sm, struct errand errand)
{
	struct agent *agent = errand.agent;
	unsigned probed = errand.kind == ERRAND_PROBE ? live_port(sm, errand.port)->number : 0;

	errand.serial = agent->serial;
	errand.started = clock_now(sm->clock);
	agent->reads += errand.kind == ERRAND_READ;
	agent->writes += errand.kind == ERRAND_WRITE;
	if (probed) {
		struct port_watch *watch = watch_of(sm, errand.port);

		/* Trying a known problem again holds up no plan. */
		errand.counted = !watch->problem;
		watch->probing = true;
		watch->probe_counted = errand.counted;
		sm->observing += errand.counted;
	} else if (errand.kind != ERRAND_ASIDE && errand.port != NO_INDEX) {
		watch_of(sm, errand.port)->busy = true;
	}
	mad_submit(sm->engine,
		   &(struct mad_request){
			   .class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
			   .class_version = 1,
			   .method = errand.smp.method,
			   .attribute = errand.smp.attribute,
			   .modifier = errand.smp.modifier,
			   .data = errand.smp.data,
			   .data_length = errand.smp.method == UMAD_METHOD_SET ? SMP_DATA_BYTES : 0,
			   .peer = probed ? links_likely_peer(sm, errand.port)
					  : agent_node(sm, agent)->guid,
			   .router = &sm->router,
			   .destination = path_destination(agent, probed),
			   .priority = errand.priority,
			   .done = errand_done,
			   .context = sm,
			   .tag = keep_errand(sm, &errand),
		   });
}
