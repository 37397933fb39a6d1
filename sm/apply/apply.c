/* The stages of an apply. */
#include "sm/apply/internal.h"
#include "sm/tables/forwarding.h"
#include "sm/tables/port_tables.h"
#include "sm/virtual/virtual.h"

/* Under endless faults it is better to finish with a stale plan than never. */
enum { MOST_INTERRUPTIONS_IN_A_ROW = 3 };

/* Most agents have nothing to write. Going through all in one turn would stall the loop. */
enum { ADMISSIONS_AT_ONCE = 256 };

#define POLL_PERIOD (2 * MILLISECONDS)

static bool switch_is_as_planned(const struct sm *sm, const struct node *wanted)
{
	const struct fabric *plan = sm->apply->wanted->fabric;
	uint32_t port0 = fabric_find_port(sm->live, wanted->guid, 0);
	const struct participant *participant = participant_at(sm, port0);

	if (!participant || participant->wanted != wanted ||
	    (!wanted->silent && !is_sound(sm, participant)))
		return false;
	FOR_EACH_PORT (port, plan, wanted) {
		const struct port *live = live_port(sm, port0 + port->number);

		if ((live->state != PORT_ACTIVE || live->peer == NO_INDEX ||
		     !sm->apply->ports.items[port0 + port->number].planned) &&
		    !port->avoid && port_peer_switch(plan, port) != NO_INDEX)
			return false;
	}
	return true;
}

/* Interrupts unless every switch, and every link between two, is as the plan's routes need it. */
static void check_switches(struct sm *sm)
{
	struct apply *apply = sm->apply;

	if (apply->generation_checked == sm_generation(sm) ||
	    apply->interruptions >= MOST_INTERRUPTIONS_IN_A_ROW)
		return;
	apply->generation_checked = sm_generation(sm);
	VEC_FOREACH (each, &apply->wanted->fabric->switches)
		if (!switch_is_as_planned(sm, fabric_node(apply->wanted->fabric, each->node)))
			apply_interrupt(sm);
}

static bool write_opening(struct sm *sm)
{
	return forwarding_write_step(sm, true);
}

static bool links_are_held(struct sm *sm)
{
	return sm->listener.holds_links && sm->listener.holds_links(sm->listener.context);
}

static bool write_ordered(struct sm *sm)
{
	check_switches(sm);
	return forwarding_write_step(sm, false);
}

static void announce_activation(struct sm *sm)
{
	if (sm->listener.activating)
		sm->listener.activating(sm->listener.context);
}

static const struct {
	enum { NOBODY, SWITCHES, EVERYBODY } admits; /* to the stage's steps */
	bool about_ports;			     /* skipped by a plan that only moves routes */
	bool needs_switches;			     /* to be as planned */
	void (*begin)(struct sm *sm);
	bool (*goes_on)(struct sm *sm); /* asked whenever nothing is left to wait for */
} stages[STAGE_END] = {
	/* No port gets a P_Key while another that is to lose it still holds it. A link that
	 * restarts does so before either end gets what it would lose by that. */
	[STAGE_UNDO] = { EVERYBODY },
	/* All that no traffic depends on, up to Armed. */
	[STAGE_PREPARE] = { EVERYBODY },
	/* Entries that could form a loop over a link about to go Active are withdrawn. */
	[STAGE_OPENING] = { .goes_on = write_opening },
	[STAGE_CONFIRM] = { SWITCHES, .about_ports = true },
	/* The listener takes such links out of the multicast trees. */
	[STAGE_HOLD] = { .about_ports = true, .goes_on = links_are_held },
	/* Inter-switch links go Active before any route moves onto them. */
	[STAGE_LINKS] = { SWITCHES, .about_ports = true },
	/* The order of the next stage takes these blocks to be right. */
	[STAGE_UNORDERED] = { .needs_switches = true, .begin = forwarding_write_unordered },
	[STAGE_ORDERED] = { .goes_on = write_ordered },
	/* Hosts' links go Active, now that there are routes to them. */
	[STAGE_HOSTS] = { EVERYBODY, .about_ports = true, .needs_switches = true,
			  .begin = announce_activation },
};

static void admit(struct sm *sm, struct participant *participant)
{
	if (!participant->admitted) {
		if (participant->is_switch)
			forwarding_compare(sm, participant->port, participant->wanted,
					   participant->unready);
		participant->admitted = true;
		participant->needed = routes_depend_on(sm, participant);
	}
	if (stages[sm->apply->stage].admits == EVERYBODY || participant->is_switch ||
	    participant->needed)
		take_steps(sm, participant);
}

/* Only as many agents are at work as fill the window. The reads that a trap calls for then wait
 * behind no queue, and what is being worked on stays in the processor's cache. */
static void admit_some(struct sm *sm, unsigned most)
{
	struct apply *apply = sm->apply;

	for (unsigned turn = 0; apply->next_to_admit < apply->participants.count; turn++) {
		if (mad_engine_has_backlog(sm->engine))
			return;
		if (turn == most) {
			timer_start(&apply->admit, 0);
			return;
		}
		admit(sm, &apply->participants.items[apply->next_to_admit++]);
	}
	timer_stop(&apply->admit);
	timer_start(&apply->advance, 0);
}

/* SMPs to dead nodes free the window without ending, so this also goes by the clock. */
static void keep_admitting(void *context)
{
	struct sm *sm = context;

	timer_start(&sm->apply->admit, POLL_PERIOD);
	admit_some(sm, ADMISSIONS_AT_ONCE);
}

static void start_admitting(struct sm *sm)
{
	sm->apply->open_stage = sm->apply->stage;
	sm->apply->next_to_admit = 0;
	keep_admitting(sm);
}

/* A straggler may yet find that it has. */
static bool has_ports_to_activate(const struct sm *sm)
{
	VEC_FOREACH (each, &sm->apply->participants)
		if (each->at_work ||
		    (each->wanted && (each->must_reregister || each->functions_reregister)))
			return true;
	VEC_FOREACH (port, &sm->live->ports)
		if (port->state == PORT_ARMED ||
		    (port->state == PORT_INIT && (port->peer != NO_INDEX || port->vport)))
			return true;
	return false;
}

static void finish(struct sm *sm)
{
	struct apply *apply = sm->apply;

	apply->stage = STAGE_END;
	forwarding_end(sm);
	apply->interruptions = apply->interrupted ? apply->interruptions + 1 : 0;
	if (apply->interrupted || apply->incomplete)
		discovery_announce(sm, true);
	if (sm->listener.applied)
		sm->listener.applied(sm->listener.context, !apply->interrupted);
}

static void enter_next_stage(struct sm *sm)
{
	struct apply *apply = sm->apply;

	if (apply->stage == STAGE_PREPARE)
		apply->activates = apply->activates || has_ports_to_activate(sm);
	do
		apply->stage++;
	while (apply->stage < STAGE_END && stages[apply->stage].about_ports && !apply->activates);
	if (apply->stage < STAGE_END && stages[apply->stage].needs_switches)
		check_switches(sm);
	if (apply->stage == STAGE_END || apply->interrupted) {
		finish(sm);
		return;
	}
	if (stages[apply->stage].begin)
		stages[apply->stage].begin(sm);
	if (stages[apply->stage].admits)
		start_admitting(sm);
	else
		timer_start(&apply->advance, 0);
}

void apply_advance(void *context)
{
	struct sm *sm = context;
	struct apply *apply = sm->apply;

	if (apply_is_running(sm) && forwarding_has_halted(sm))
		apply_interrupt(sm);
	if (apply->interrupted)
		VEC_FOREACH (each, &apply->participants)
			if (each->at_work)
				take_steps(sm, each);
	if (!apply_is_running(sm) || timer_running(&apply->survey) ||
	    timer_running(&apply->admit) || apply->awaited || !forwarding_is_idle(sm))
		return;
	if (apply->interrupted || !stages[apply->stage].goes_on ||
	    !stages[apply->stage].goes_on(sm))
		enter_next_stage(sm);
	else
		timer_start(&apply->advance, apply->stage == STAGE_HOLD ? POLL_PERIOD : 0);
}

void apply_interrupt(struct sm *sm)
{
	struct apply *apply = sm->apply;

	if (apply->interrupted || !(apply_is_running(sm) || apply->at_work))
		return;
	apply->interrupted = true;
	forwarding_halt(sm);
	port_tables_withdraw(sm);
	virtual_withdraw(sm);
	timer_start(&apply->advance, 0);
	if (!apply_is_running(sm))
		discovery_announce(sm, true);
}

static void enlist_new_agents(struct sm *sm)
{
	struct apply *apply = sm->apply;

	VEC_RESERVE(&apply->ports, sm->live->ports.count);
	while (apply->ports.count < sm->live->ports.count)
		apply->ports.items[apply->ports.count++] = (struct port_part){ NO_INDEX };
	for (uint32_t port; (port = nth_agent(sm, apply->participants.count)) != NO_INDEX;) {
		const struct node *node = live_node(sm, port);
		bool is_switch = node->type == NODE_SWITCH;
		uint32_t last_port = port + (is_switch ? node->port_count : 0);

		for (uint32_t each = port; each <= last_port; each++)
			apply->ports.items[each].participant = apply->participants.count;
		VEC_PUSH(&apply->participants,
			 (struct participant){ NULL, port, last_port, .is_switch = is_switch });
	}
}

/* Whether the plan keeps off all of a switch's links to others, until it is armed. */
static bool is_unready(const struct fabric *plan, const struct node *node)
{
	bool unready = false;

	FOR_EACH_PORT (port, plan, node) {
		if (port_peer_switch(plan, port) != NO_INDEX && !(port->avoid & AVOID_UNREADY))
			return false;
		unready |= port->avoid & AVOID_UNREADY;
	}
	return unready;
}

static bool is_asked_to_reregister(const struct sm *sm, const struct port *port)
{
	struct pkey_table table = port_pkeys(sm->live, port);

	for (unsigned i = 0; i <= table.count; i++) {
		unsigned pkey = i < table.count ? table.keys[i] & PKEY_DEFAULT : PKEY_DEFAULT;

		if (sm->apply->reregistering[pkey / 64] >> pkey % 64 & 1)
			return true;
	}
	return false;
}

static void match_agent(struct sm *sm, const struct fabric *plan, struct participant *participant)
{
	const struct port *port = live_port(sm, participant->port);
	const struct node *node = port_node(sm->live, port);
	uint32_t index =
		condition_of(sm, participant->port) ? fabric_find_node(plan, node->guid) : NO_INDEX;
	const struct node *wanted = index == NO_INDEX ? NULL : fabric_node(plan, index);
	bool fits = wanted && wanted->epoch == node->epoch && wanted->type == node->type &&
		    wanted->port_count == node->port_count &&
		    node_port(plan, wanted, port->number)->lid;

	participant->wanted = fits ? wanted : NULL;
	participant->unready = fits && participant->is_switch &&
			       !carries_traffic(sm, participant->port) && is_unready(plan, wanted);
	participant->step = participant->cursor = 0;
	participant->admitted = participant->at_work = participant->awaited = false;
	participant->must_reregister |= sm->apply->reregister && port->state == PORT_ACTIVE &&
					(port->capabilities & CAP_CLIENT_REREGISTER) &&
					is_asked_to_reregister(sm, port);
	for (const struct port *each = port; sm->apply->reregister && each;
	     each = port_next_virtual(sm->live, each))
		participant->functions_reregister |=
			each->state == PORT_ACTIVE && is_asked_to_reregister(sm, each);
}

static void match_cables(struct sm *sm, const struct fabric *plan)
{
	uint32_t count = sm->live->ports.count;
	size_t bytes = count * sizeof(uint32_t);
	SCRATCH uint32_t *in_plan = memset(xmalloc(bytes), 0xff, bytes);
	SCRATCH bool *on_switch = NEW_ARRAY(bool, count);

	VEC_FOREACH (each, &sm->apply->participants) {
		unsigned number = live_port(sm, each->port)->number;

		for (uint32_t port = each->port; each->wanted && port <= each->last_port; port++) {
			in_plan[port] = each->wanted->first_port + number++;
			on_switch[port] = each->is_switch;
		}
	}
	for (uint32_t port = 0; port < count; port++) {
		struct port_part *part = &sm->apply->ports.items[port];
		uint32_t peer = live_port(sm, port)->peer;

		part->planned = peer != NO_INDEX && in_plan[port] != NO_INDEX &&
				in_plan[peer] != NO_INDEX &&
				fabric_port(plan, in_plan[port])->peer == in_plan[peer];
		part->to_switch = part->planned && on_switch[peer];
	}
}

/* Marks the partitions in which `more` has more than `less`. Returns whether one was marked in
 * `among` too; either array may be NULL. */
static bool compare_keys(struct pkey_table more, struct pkey_table less, bool *marks,
			 const bool *among)
{
	bool found = false;

	for (unsigned i = 0; more.count && less.count && i < more.count; i++) {
		uint16_t partition = more.keys[i] & PKEY_DEFAULT;

		if (!partition || partition == PKEY_DEFAULT ||
		    pkey_entry(less, partition) >= more.keys[i])
			continue;
		if (marks)
			marks[partition] = true;
		found |= among && among[partition];
	}
	return found;
}

static struct pkey_table planned_keys(const struct sm *sm, const struct fabric *plan,
				      const struct participant *each)
{
	const struct port *port = live_port(sm, each->port);

	return each->wanted && port->state == PORT_ACTIVE
		       ? port_pkeys(plan, node_port(plan, each->wanted, port->number))
		       : (struct pkey_table){ 0 };
}

static struct pkey_table planned_virtual_keys(const struct fabric *plan, const struct port *port)
{
	uint32_t index = fabric_find_end_port(plan, port->guid);

	return index != NO_INDEX && port->state == PORT_ACTIVE
		       ? port_pkeys(plan, fabric_port(plan, index))
		       : (struct pkey_table){ 0 };
}

static void mark_loser(struct sm *sm, const struct port *port)
{
	sm->apply->ports.items[port_index(sm->live, port)].loses_key = true;
	if (port->peer < sm->apply->ports.count)
		sm->apply->ports.items[port->peer].loses_key = true;
}

/* Finds the ports that are to lose a P_Key which others are to gain, and returns whether there are
 * any. A port that is not in use gets its table before it is. */
static bool find_lost_keys(struct sm *sm, const struct fabric *plan)
{
	SCRATCH bool *gained = NEW_ARRAY(bool, PKEY_DEFAULT);
	bool found = false;

	VEC_FOREACH (part, &sm->apply->ports)
		part->loses_key = false;
	VEC_FOREACH (each, &sm->apply->participants)
		compare_keys(planned_keys(sm, plan, each),
			     port_pkeys(sm->live, live_port(sm, each->port)), gained, NULL);
	FOR_EACH_VIRTUAL_PORT (port, sm->live)
		compare_keys(planned_virtual_keys(plan, port), port_pkeys(sm->live, port), gained,
			     NULL);
	FOR_EACH_VIRTUAL_PORT (port, sm->live)
		if (compare_keys(port_pkeys(sm->live, port), planned_virtual_keys(plan, port), NULL,
				 gained)) {
			mark_loser(sm, port_physical(sm->live, port));
			found = true;
		}
	VEC_FOREACH (each, &sm->apply->participants) {
		const struct port *port = live_port(sm, each->port);

		if (!compare_keys(port_pkeys(sm->live, port), planned_keys(sm, plan, each), NULL,
				  gained))
			continue;
		mark_loser(sm, port);
		found = true;
	}
	return found;
}

static bool any_link_must_restart(struct sm *sm, const struct fabric *plan)
{
	bool found = false;

	VEC_FOREACH (part, &sm->apply->ports) {
		uint32_t index = (uint32_t)(part - sm->apply->ports.items);
		const struct port *port = live_port(sm, index);

		if (port->state == PORT_ACTIVE) {
			memset(part->restarts, 0, sizeof(part->restarts));
			part->retrained_for = (struct link_rate){ 0 };
		} else if (part->planned && !found) {
			found = link_must_restart(
				sm, index,
				node_port(plan, participant_at(sm, index)->wanted, port->number));
		}
	}
	return found;
}

/* The rest of sm_apply. Among 40,000 hosts, one turn of the loop would be too long for both. */
static void survey(void *context)
{
	struct sm *sm = context;
	const struct fabric *plan = sm->apply->wanted->fabric;

	enlist_new_agents(sm);
	match_cables(sm, plan);

	bool loses_keys = find_lost_keys(sm, plan);
	if (!any_link_must_restart(sm, plan) && !loses_keys)
		sm->apply->stage = STAGE_PREPARE;
	start_admitting(sm);
}

static void begin(struct sm *sm, struct subnet *wanted, const table_write_vec *writes)
{
	struct apply *apply = sm->apply;

	subnet_release(apply->wanted);
	apply->wanted = subnet_retain(wanted);
	apply->manager_lid = fabric_port(wanted->fabric, wanted->fabric->manager_port)->lid;
	apply->at_work = apply->awaited = apply->generation_checked = 0;
	apply->activates = apply->reregister;
	apply->interrupted = apply->incomplete = apply->reregister = false;
	memset(apply->reregistering, 0, sizeof(apply->reregistering));
	forwarding_begin(sm, wanted, writes);
}

void sm_apply(struct sm *sm, struct subnet *wanted, const table_write_vec *writes)
{
	struct apply *apply = sm->apply;

	port_tables_withdraw(sm);
	virtual_withdraw(sm);
	enlist_new_agents(sm);
	VEC_FOREACH (each, &apply->participants)
		match_agent(sm, wanted->fabric, each);
	begin(sm, wanted, writes);
	apply->stage = STAGE_UNDO;
	timer_start(&apply->survey, 0);
}

void sm_apply_routes(struct sm *sm, struct subnet *wanted, const table_write_vec *writes,
		     uint64_t generation)
{
	struct apply *apply = sm->apply;

	if (apply->at_work || apply->reregister || apply->interrupted ||
	    generation != sm_generation(sm) ||
	    wanted->tables->top_lid != apply->wanted->tables->top_lid) {
		sm_apply(sm, wanted, writes);
		return;
	}
	begin(sm, wanted, writes);
	apply->generation_checked = generation;
	VEC_FOREACH (each, &apply->participants) {
		each->wanted = NULL;
		if (!each->is_switch)
			continue;
		match_agent(sm, wanted->fabric, each);
		forwarding_compare(sm, each->port, each->wanted, false);
	}
	apply->stage = STAGE_OPENING;
	timer_start(&apply->advance, 0);
}

void sm_request_reregistration(struct sm *sm, uint16_t pkey)
{
	sm->apply->reregister = true;
	sm->apply->reregistering[pkey / 64] |= UINT64_C(1) << pkey % 64;
}

bool apply_is_running(const struct sm *sm)
{
	return sm->apply->stage != STAGE_END;
}

bool apply_has_stragglers(const struct sm *sm)
{
	return !apply_is_running(sm) && sm->apply->at_work;
}

void apply_take_turn(struct sm *sm, uint32_t end_port)
{
	struct participant *participant = participant_at(sm, end_port);

	if (participant && participant->at_work)
		take_steps(sm, participant);
}

void apply_drop_agent(struct sm *sm, uint32_t end_port)
{
	if (participant_at(sm, end_port))
		participant_at(sm, end_port)->wanted = NULL;
	apply_take_turn(sm, end_port);
}

void apply_drop_cable(struct sm *sm, uint32_t port)
{
	if (port >= sm->apply->ports.count)
		return;
	sm->apply->ports.items[port].planned = false;
	sm->apply->ports.items[port].refusals = 0;
}

void apply_smp_ended(struct sm *sm, const struct mad_result *result)
{
	if (result->method == UMAD_METHOD_SET && result->outcome == MAD_UNREACHABLE)
		apply_interrupt(sm);
	if (timer_running(&sm->apply->admit))
		admit_some(sm, 1);
}

void apply_create(struct sm *sm)
{
	sm->apply = NEW(struct apply);
	sm->apply->stage = STAGE_END;
	timer_init(&sm->apply->survey, sm->clock, survey, sm);
	timer_init(&sm->apply->admit, sm->clock, keep_admitting, sm);
	timer_init(&sm->apply->advance, sm->clock, apply_advance, sm);
}

void apply_stop(struct sm *sm)
{
	timer_stop(&sm->apply->survey);
	timer_stop(&sm->apply->admit);
	timer_stop(&sm->apply->advance);
}

void apply_destroy(struct sm *sm)
{
	subnet_release(sm->apply->wanted);
	VEC_FREE(&sm->apply->participants);
	VEC_FREE(&sm->apply->ports);
	free(sm->apply);
}
