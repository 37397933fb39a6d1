/* Brings the fabric to a plan, in stages. Within a stage every agent goes through its phases at
 * its own pace, and a sick one just drops out. */
#include "sm/apply/apply.h"

#include "sm/tables/forwarding.h"

/* Under endless faults it is better to finish with a stale plan than never. */
enum { MOST_INTERRUPTIONS_IN_A_ROW = 3 };

/* Most agents have nothing to write. Going through all in one turn would stall the loop. */
enum { ADMISSIONS_AT_ONCE = 256 };

#define ADMISSION_PERIOD (2 * MILLISECONDS)

/* A phase is one writer for each port in turn, or one for the agent. */
struct phase {
	port_writer_fn *for_port;
	bool (*for_agent)(struct sm *sm, struct agent *agent);
};

static bool write_idle_switch(struct sm *sm, struct agent *agent)
{
	return agent->writes_whole_table && write_next_block(sm, agent);
}

/* A switch that restarts before this shows it here. One that restarts later has its ports back in
 * Init, where they refuse to go Active. So no port goes Active on a blank switch. */
static bool confirm_switch(struct sm *sm, struct agent *agent)
{
	if (agent->cursor++ || !agent->is_switch)
		return false;
	for (uint32_t port = agent->port + 1; port <= agent_last_port(sm, agent); port++)
		if (live_port(sm, port)->state == PORT_ARMED) {
			agent->needs |= NEED_SWITCH_INFO;
			return read_next(sm, agent);
		}
	return false;
}

/* Each list ends with an empty phase. */
static const struct phase *const stage_phases[STAGE_END] = {
	[STAGE_PREPARE] = (const struct phase[]){ { write_pkeys },
						  { write_end_port },
						  { .for_agent = write_switch_settings },
						  { .for_agent = write_idle_switch },
						  { write_link_settings },
						  { write_qos },
						  { write_armed },
						  { 0 } },
	[STAGE_CONFIRM] = (const struct phase[]){ { .for_agent = confirm_switch }, { 0 } },
	[STAGE_TRUNKS] = (const struct phase[]){ { write_trunk_active }, { 0 } },
	[STAGE_FREE_BLOCKS] = (const struct phase[]){ { .for_agent = write_next_block }, { 0 } },
	[STAGE_HOSTS] = (const struct phase[]){ { write_host_active }, { 0 } },
};

bool apply_agent_is_sound(const struct sm *sm, const struct agent *agent)
{
	return agent->wanted && agent->wanted->epoch == agent_node(sm, agent)->epoch &&
	       !agent_is_sick(sm, agent);
}

const struct port *apply_wanted_port(const struct sm *sm, uint32_t index)
{
	const struct port_watch *watch = watch_of(sm, index);
	const struct port *port = live_port(sm, index);

	if (port->number && (!watch->cable_planned || port->peer == NO_INDEX))
		return NULL;
	return node_port(sm->apply->wanted->fabric, watch->agent->wanted, port->number);
}

void send_write(struct sm *sm, struct agent *agent, uint32_t port, struct smp smp,
		errand_fn *handle)
{
	errand_send(sm, (struct errand){ ERRAND_WRITE, agent, port, handle, .smp = smp });
}

/* The cursor passes a port only when nothing is left to do for it. */
static bool write_next_port(struct sm *sm, struct agent *agent, port_writer_fn *write)
{
	for (uint32_t port = agent->port + agent->cursor; port <= agent_last_port(sm, agent);
	     port++) {
		const struct port_watch *watch = watch_of(sm, port);

		if (watch->busy)
			continue;

		const struct port *wanted = watch->problem ? NULL : apply_wanted_port(sm, port);
		if (wanted && write(sm, port, wanted))
			return true;
		agent->cursor += port == agent->port + agent->cursor;
	}
	return false;
}

bool apply_next(struct sm *sm, struct agent *agent)
{
	const struct phase *phases = stage_phases[sm->apply->stage];

	while (!sm->apply->interrupted && apply_agent_is_sound(sm, agent)) {
		const struct phase *phase = &phases[agent->phase];

		if (!phase->for_port && !phase->for_agent)
			return false;
		if (phase->for_port ? write_next_port(sm, agent, phase->for_port)
				    : phase->for_agent(sm, agent))
			return true;
		if (agent->writes)
			return false;
		agent->phase++;
		agent->cursor = 0;
	}
	return false;
}

static void leave_stage(struct apply *apply)
{
	if (!--apply->agents_in_stage)
		timer_start(&apply->advance, 0);
}

void apply_leave_stage(struct sm *sm, struct agent *agent)
{
	agent->in_stage = false;
	leave_stage(sm->apply);
}

void apply_interrupt(struct sm *sm)
{
	if (sm->apply)
		sm->apply->interrupted = true;
}

static bool link_is_as_planned(const struct sm *sm, uint32_t port, const struct port *wanted)
{
	const struct fabric *plan = sm->apply->wanted->fabric;

	if (live_port(sm, port)->state == PORT_ACTIVE && apply_wanted_port(sm, port))
		return true;
	return wanted->avoid || port_peer_switch(plan, wanted) == NO_INDEX;
}

static bool switch_is_as_planned(const struct sm *sm, const struct node *wanted)
{
	uint32_t port0 = fabric_find_port(sm->live, wanted->guid, 0);
	const struct agent *agent = port0 == NO_INDEX ? NULL : watch_of(sm, port0)->agent;

	if (!agent || agent->wanted != wanted ||
	    (!wanted->silent && !apply_agent_is_sound(sm, agent)))
		return false;
	FOR_EACH_PORT (port, sm->apply->wanted->fabric, wanted)
		if (!link_is_as_planned(sm, port0 + port->number, port))
			return false;
	return true;
}

bool routes_can_move(struct sm *sm)
{
	struct apply *apply = sm->apply;
	const struct fabric *plan = apply->wanted->fabric;

	if (apply->generation_checked == sm->generation ||
	    sm->interruptions >= MOST_INTERRUPTIONS_IN_A_ROW)
		return !apply->interrupted;
	apply->generation_checked = sm->generation;
	VEC_FOREACH (each, &plan->switches)
		apply->interrupted |= !switch_is_as_planned(sm, fabric_node(plan, each->node));
	return !apply->interrupted;
}

/* Most plans only move routes, and need not go through every port twice more. */
static bool has_ports_to_activate(const struct sm *sm)
{
	VEC_FOREACH (agent, &sm->agents)
		if ((*agent)->wanted && (*agent)->must_reregister)
			return true;
	VEC_FOREACH (port, &sm->live->ports)
		if (port->state == PORT_ARMED ||
		    (port->state == PORT_INIT && port->peer != NO_INDEX))
			return true;
	return sm->apply->reregister;
}

static void admit(struct sm *sm, struct agent *agent)
{
	struct apply *apply = sm->apply;
	bool switches_only = apply->stage != STAGE_PREPARE && apply->stage != STAGE_HOSTS;

	if (apply->stage == STAGE_PREPARE)
		forwarding_compare(sm, agent);
	if ((switches_only && !agent->is_switch && agent != sm->root) ||
	    !apply_agent_is_sound(sm, agent))
		return;
	agent->in_stage = true;
	agent->phase = agent->cursor = 0;
	apply->agents_in_stage++;
	agent_pump(sm, agent);
}

static bool trunks_are_held(const struct sm *sm)
{
	return sm->apply->stage == STAGE_TRUNKS && !sm->apply->interrupted &&
	       sm->listener.holds_trunks && sm->listener.holds_trunks(sm->listener.context);
}

/* Only as many agents are at work as fill the window. The reads that a trap calls for then wait
 * behind no queue, and what is being worked on stays in the processor's cache. */
void apply_admit_agents(struct sm *sm, unsigned most)
{
	struct apply *apply = sm->apply;

	if (!apply || !timer_running(&apply->admit) || trunks_are_held(sm))
		return;
	for (unsigned turn = 0; apply->next_agent < sm->agents.count; turn++) {
		if (mad_engine_has_backlog(sm->engine))
			return;
		if (turn == most) {
			timer_start(&apply->admit, 0);
			return;
		}
		admit(sm, sm->agents.items[apply->next_agent++]);
	}
	timer_stop(&apply->admit);
	leave_stage(apply);
}

/* SMPs to dead nodes free the window without ending, so this also goes by the clock. */
static void keep_admitting(void *context)
{
	struct sm *sm = context;

	timer_start(&sm->apply->admit, ADMISSION_PERIOD);
	apply_admit_agents(sm, ADMISSIONS_AT_ONCE);
}

static void start_agents(struct sm *sm)
{
	sm->apply->agents_in_stage = 1;
	sm->apply->next_agent = 0;
	keep_admitting(sm);
}

void apply_discard(struct sm *sm)
{
	struct apply *apply = sm->apply;

	if (!apply)
		return;
	VEC_FOREACH (agent, &sm->agents) {
		(*agent)->wanted = NULL;
		(*agent)->in_stage = false;
	}
	timer_stop(&apply->admit);
	timer_stop(&apply->advance);
	mad_cancel(sm->engine, apply);
	subnet_release(apply->wanted);
	map_free(&apply->ordered_blocks);
	free(apply);
	sm->apply = NULL;
}

static void finish(struct sm *sm)
{
	struct apply *apply = sm->apply;
	bool whole = !apply->interrupted;

	forwarding_end_apply(sm);
	port_tables_end_apply(sm);
	sm->interruptions = apply->interrupted ? sm->interruptions + 1 : 0;
	sm->generation += apply->interrupted || apply->incomplete;
	sm->reregister |= apply->reregister && apply->interrupted;
	sm->applied_at = clock_now(sm->clock);
	apply_discard(sm);
	if (sm->listener.applied)
		sm->listener.applied(sm->listener.context, whole);
}

static void enter_stage(struct sm *sm)
{
	struct apply *apply = sm->apply;

	if (apply->stage >= STAGE_FREE_BLOCKS && apply->stage <= STAGE_HOSTS)
		routes_can_move(sm);
	if (apply->stage == STAGE_END || apply->interrupted) {
		finish(sm);
		return;
	}
	if (apply->stage == STAGE_HOSTS && sm->listener.activating)
		sm->listener.activating(sm->listener.context);
	if (apply->stage == STAGE_OPENING || apply->stage == STAGE_STEPS)
		write_steps(sm);
	else
		start_agents(sm);
}

static bool is_about_ports(enum apply_stage stage)
{
	return stage == STAGE_CONFIRM || stage == STAGE_TRUNKS || stage == STAGE_HOSTS;
}

static void advance(void *context)
{
	struct sm *sm = context;
	struct apply *apply = sm->apply;

	if (apply->stage == STAGE_PREPARE)
		apply->activates = has_ports_to_activate(sm);
	do
		apply->stage++;
	while (!apply->activates && is_about_ports(apply->stage));
	enter_stage(sm);
}

static void match_agents(struct sm *sm, const struct fabric *plan)
{
	VEC_FOREACH (each, &sm->agents) {
		struct agent *agent = *each;
		const struct node *node = agent_node(sm, agent);
		uint32_t index = agent->present ? fabric_find_node(plan, node->guid) : NO_INDEX;
		const struct node *wanted = index == NO_INDEX ? NULL : fabric_node(plan, index);

		if (wanted && wanted->port_count == node->port_count &&
		    wanted->type == node->type &&
		    node_port(plan, wanted, agent->port - node->first_port)->lid)
			agent->wanted = wanted;
		agent->reregistered = false;
	}
}

static void match_cables(struct sm *sm, const struct fabric *plan)
{
	uint32_t count = sm->live->ports.count, *in_plan = NEW_ARRAY(uint32_t, count);

	for (uint32_t port = 0; port < count; port++) {
		const struct agent *agent = watch_of(sm, port)->agent;

		in_plan[port] = agent && agent->wanted
					? agent->wanted->first_port + live_port(sm, port)->number
					: NO_INDEX;
	}
	for (uint32_t port = 0; port < count; port++) {
		uint32_t peer = live_port(sm, port)->peer;

		watch_of(sm, port)->cable_planned =
			peer != NO_INDEX && in_plan[port] != NO_INDEX &&
			in_plan[peer] != NO_INDEX &&
			fabric_port(plan, in_plan[port])->peer == in_plan[peer];
	}
	free(in_plan);
}

void sm_apply(struct sm *sm, struct subnet *wanted, const table_write_vec *writes)
{
	struct apply *apply = sm->apply = NEW(struct apply);

	*apply = (struct apply){
		.sm = sm,
		.wanted = subnet_retain(wanted),
		.manager_lid = fabric_port(wanted->fabric, wanted->fabric->manager_port)->lid,
		.writes = writes,
		.reregister = sm->reregister,
	};
	sm->reregister = false;
	timer_init(&apply->admit, sm->clock, keep_admitting, sm);
	timer_init(&apply->advance, sm->clock, advance, sm);
	match_agents(sm, wanted->fabric);
	match_cables(sm, wanted->fabric);
	forwarding_begin_apply(sm);
	start_agents(sm);
}
