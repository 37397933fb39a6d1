/* The steps by which an agent brings up its ports. The table of them is near the end. */
#include "fabric/m_key.h"
#include "fabric/names.h"
#include "sm/apply/internal.h"
#include "sm/tables/forwarding.h"
#include "sm/tables/port_tables.h"
#include "sm/virtual/virtual.h"

/* A Set that is repeated after it has worked is refused, and so is one on a link that has just
 * gone down. Only a port that goes on refusing after being read again is at fault. */
enum { REFUSALS_UNTIL_FAULTY = 3 };

enum { ENFORCE_BOTH_WAYS = 3 };

/* So many errors take a link down and bring traps 129 and 130. It is the value in common use. */
enum { ERROR_THRESHOLD = 8 };

/* A port is of no use if it does not keep these. */
#define VITAL_FIELDS (1u << FIELD_LID | 1u << FIELD_SM_LID | 1u << FIELD_LMC)

#define LINK_SHAPE_FIELDS (1u << FIELD_MTU | 1u << FIELD_VLS)

struct port_settings {
	uint32_t given; /* by enum port_field */
	uint64_t values[SETTING_FIELDS];
};

enum {
	STEP_BEGIN,
	STEP_REVOKE,
	STEP_LIMIT,
	STEP_RESTART,
	STEP_PKEYS,
	STEP_END_PORT,
	STEP_SWITCH,
	STEP_TABLE,
	STEP_LINK,
	STEP_QOS,
	STEP_ARM,
	STEP_CONFIRM,
	STEP_OPEN,
	STEP_ACTIVATE,
	STEP_REREGISTER,
	STEP_FUNCTIONS,
	STEP_END,
};

static void want(struct port_settings *settings, enum port_field field, uint64_t value)
{
	settings->given |= 1u << field;
	settings->values[field] = value;
}

static void want_end_port(const struct apply *apply, const struct port *wanted,
			  struct port_settings *settings)
{
	const struct subnet_settings *subnet = &apply->wanted->settings;

	want(settings, FIELD_M_KEY, m_key_for_port(subnet->m_key, wanted->guid));
	want(settings, FIELD_PREFIX, subnet->prefix);
	want(settings, FIELD_LID, wanted->lid);
	want(settings, FIELD_LMC, wanted->lmc);
	want(settings, FIELD_SM_LID, apply->manager_lid);
	want(settings, FIELD_SM_SL, 0); /* the one that plans prove to be carried */
	want(settings, FIELD_M_KEY_LEASE, subnet->m_key_lease);
	want(settings, FIELD_M_KEY_PROTECTION, subnet->m_key_protection);
	want(settings, FIELD_SUBNET_TIMEOUT, subnet->subnet_timeout);
}

static void want_external_port(const struct apply *apply, const struct port *wanted, bool to_host,
			       struct port_settings *settings)
{
	const struct subnet_settings *subnet = &apply->wanted->settings;

	want(settings, FIELD_HOQ_LIFETIME,
	     to_host ? subnet->host_hoq_lifetime : subnet->hoq_lifetime);
	want(settings, FIELD_VL_STALL_COUNT, subnet->vl_stall_count);
	want(settings, FIELD_ENFORCEMENT, wanted->enforce_partitions ? ENFORCE_BOTH_WAYS : 0);
}

static struct port_part *part_of(const struct sm *sm, uint32_t port)
{
	return &sm->apply->ports.items[port];
}

static bool is_end(const struct sm *sm, uint32_t port)
{
	return participant_at(sm, port)->port == port;
}

static bool can_reregister(const struct sm *sm, uint32_t port)
{
	return is_end(sm, port) && live_port(sm, port)->capabilities & CAP_CLIENT_REREGISTER;
}

static bool has_link(const struct sm *sm, uint32_t port)
{
	return port_has_link(sm->live, live_port(sm, port));
}

/* NULL unless it is a switch's port 0, or still has the cable that it has in the plan. */
static const struct port *wanted_port(const struct sm *sm, const struct participant *owner,
				      uint32_t index)
{
	const struct port *port = live_port(sm, index);

	if (port->number && (!part_of(sm, index)->planned || port->peer == NO_INDEX))
		return NULL;
	return node_port(sm->apply->wanted->fabric, owner->wanted, port->number);
}

static struct port_settings wanted_settings(const struct sm *sm, uint32_t port,
					    const struct port *wanted)
{
	const struct qos_table *qos = port_qos(sm->apply->wanted->fabric, wanted);
	struct port_settings settings = { 0 };

	if (is_end(sm, port))
		want_end_port(sm->apply, wanted, &settings);
	else
		want_external_port(sm->apply, wanted, !part_of(sm, port)->to_switch, &settings);
	if (!has_link(sm, port))
		return settings;
	want(&settings, FIELD_LINK_DOWN_DEFAULT, PHYSICAL_POLLING);
	want(&settings, FIELD_LOCAL_PHY_ERRORS, ERROR_THRESHOLD);
	want(&settings, FIELD_OVERRUN_ERRORS, ERROR_THRESHOLD);
	/* Limited members hear each other's broadcasts, and would send a trap for each. */
	if (port_end(sm->live, live_port(sm, port))->capabilities & CAP_MULTICAST_TRAP_SUPPRESSION)
		want(&settings, FIELD_TRAP_SUPPRESSION, true);
	/* These two can change only before a link is armed. */
	if (live_port(sm, port)->state <= PORT_INIT) {
		want(&settings, FIELD_MTU, wanted->mtu);
		want(&settings, FIELD_VLS, wanted->vls);
	}
	if (qos)
		want(&settings, FIELD_VL_HIGH_LIMIT, qos->high_limit);
	return settings;
}

static bool settings_differ(const struct sm *sm, uint32_t port, const struct port *wanted,
			    unsigned among)
{
	struct port_settings settings = wanted_settings(sm, port, wanted);

	for (unsigned fields = settings.given & among & ~part_of(sm, port)->unkept; fields;
	     fields &= fields - 1) {
		enum port_field field = __builtin_ctz(fields);
		uint64_t held = field == FIELD_M_KEY
					? believed_m_key(sm, port)
					: port_info_get(live_port(sm, port)->info, field);

		if (held != settings.values[field])
			return true;
	}
	return false;
}

static void note_unkept_fields(struct sm *sm, uint32_t port, unsigned given,
			       const struct mad_result *result)
{
	for (unsigned fields = given & ~part_of(sm, port)->unkept; fields; fields &= fields - 1) {
		enum port_field field = __builtin_ctz(fields);

		if (port_info_get(result->data, field) == port_info_get(result->sent, field))
			continue;
		if (VITAL_FIELDS >> field & 1) {
			give_up_writing(sm, port, result, "%s does not keep its %s",
					port_label(sm->live, live_port(sm, port)).text,
					port_fields[field].name);
			return;
		}
		part_of(sm, port)->unkept |= 1u << field;
		note_once(sm, field, port, "keep its", port_fields[field].name);
	}
}

/* The tag holds the port, and above that the fields that were given. */
static void took_port_info(void *context, const struct mad_result *result)
{
	struct sm *sm = context;
	uint32_t port = result->tag;
	struct port_part *part = part_of(sm, port);
	bool answered = result->outcome == MAD_ANSWERED;

	if (!result->mad)
		return;
	if (port_info_get(result->sent, FIELD_CLIENT_REREGISTER))
		participant_at(sm, port)->must_reregister = false;
	if (answered)
		note_unkept_fields(sm, port, result->tag >> 32, result);
	if (answered &&
	    port_info_get(result->data, FIELD_STATE) >= port_info_get(result->sent, FIELD_STATE)) {
		part->refusals = 0;
	} else if (++part->refusals == REFUSALS_UNTIL_FAULTY) {
		part->refusals = 0;
		give_up_writing(sm, port, result,
				"%s refuses its settings or its next state (status 0x%x)",
				port_label(sm->live, live_port(sm, port)).text, result->status);
	}
}

static void set_port_info(struct sm *sm, uint32_t port, const struct port *wanted, uint8_t state,
			  bool may_reregister)
{
	struct port_settings settings = wanted_settings(sm, port, wanted);
	uint8_t info[SMP_DATA_BYTES];

	draft_port_info(sm, port, info);
	for (enum port_field field = 0; field < SETTING_FIELDS; field++)
		if (settings.given >> field & 1)
			port_info_set(info, field, settings.values[field]);
	port_info_set(info, FIELD_STATE, state);
	if (state == PORT_DOWN && link_must_retrain(sm, port, wanted)) {
		part_of(sm, port)->retrained_for = wanted->limit;
		port_info_set(info, FIELD_PHYSICAL_STATE, PHYSICAL_POLLING);
	}
	if (state == PORT_DOWN) {
		part_of(sm, port)->restarts[live_port(sm, port)->state]++;
		port_tables_forget_qos(sm, port);
		port_tables_forget_qos(sm, live_port(sm, port)->peer);
	}
	if (may_reregister && can_reregister(sm, port)) {
		participant_at(sm, port)->must_reregister = true; /* until it answers */
		port_info_set(info, FIELD_CLIENT_REREGISTER, true);
	}
	discovery_set(sm, port, UMAD_SM_ATTR_PORT_INFO, info, took_port_info,
		      (uint64_t)settings.given << 32 | port);
}

static bool end_port_differs(struct sm *sm, uint32_t index, const struct port *wanted)
{
	const struct port *port = live_port(sm, index);

	if (!is_end(sm, index))
		return false;
	/* A host that is told of a new manager must register with it. */
	if (can_reregister(sm, index) && has_link(sm, index) &&
	    port_info_get(port->info, FIELD_SM_LID) != sm->apply->manager_lid)
		participant_at(sm, index)->must_reregister = true;
	return settings_differ(sm, index, wanted, ~0u);
}

/* MTU and VLs shape the link, so they need a Set of their own before it is armed. Its timers and
 * checks may change in any state, and go along with Armed. */
static bool link_differs(struct sm *sm, uint32_t port, const struct port *wanted)
{
	return !is_end(sm, port) &&
	       settings_differ(sm, port, wanted,
			       live_port(sm, port)->state == PORT_INIT ? LINK_SHAPE_FIELDS : ~0u);
}

/* An adapter takes up a new MTU or number of VLs only when its link restarts, and an Armed port
 * must first get back to Init. That Set can be lost to the restart of a link on its way, and is
 * then repeated. A port that forgets them is not restarted for ever. */
bool link_must_restart(struct sm *sm, uint32_t index, const struct port *wanted)
{
	enum { MOST_RESTARTS = 4 };
	const struct port *port = live_port(sm, index), *peer = port_peer(sm->live, port);
	const struct port_part *part = part_of(sm, index);
	unsigned differing = (port->mtu != wanted->mtu) << FIELD_MTU | (port->vls != wanted->vls)
									       << FIELD_VLS;

	if (link_must_retrain(sm, index, wanted))
		return true;
	if (!(differing & ~part->unkept) || !peer || peer->state == PORT_ACTIVE)
		return false;
	if (port->state == PORT_ARMED)
		return part->restarts[PORT_ARMED] < MOST_RESTARTS;
	return port->state == PORT_INIT && is_end(sm, index) && !part->restarts[PORT_INIT];
}

static bool can_be_armed(struct sm *sm, uint32_t port, UNUSED const struct port *wanted)
{
	return live_port(sm, port)->state == PORT_INIT && has_link(sm, port);
}

/* Such a link is opened by the next plan, in its turn. */
static bool is_unready(const struct sm *sm, uint32_t port, const struct port *wanted)
{
	const struct participant *far = participant_at(sm, live_port(sm, port)->peer);

	return wanted->avoid & AVOID_UNREADY || participant_at(sm, port)->unready ||
	       (far && far->unready);
}

static bool can_go_active(struct sm *sm, uint32_t index, const struct port *wanted)
{
	const struct port *port = live_port(sm, index), *peer = port_peer(sm->live, port);

	if (port->state == PORT_ACTIVE || !has_link(sm, index))
		return false;

	const struct participant *far = peer ? participant_at(sm, port->peer) : NULL;
	if (far && is_sound(sm, far) && far->step <= STEP_CONFIRM && peer->state != PORT_ACTIVE)
		return false; /* a straggler, which will call when it is ready */
	if (!is_unready(sm, index, wanted) && port->state == PORT_ARMED &&
	    (!far || (peer->state >= PORT_ARMED && is_sound(sm, far))))
		return true;
	sm->apply->incomplete |= !(
		(condition_of(sm, index) | (far ? condition_of(sm, port->peer) : 0)) & PORT_FAULTY);
	return false;
}

/* The manager's own link counts as one: hosts ask it for paths as soon as theirs is up. */
static bool is_inter_switch(const struct sm *sm, uint32_t port)
{
	uint32_t own = own_end_port(sm);

	return (participant_at(sm, port)->is_switch || port == own) &&
	       (part_of(sm, port)->to_switch || live_port(sm, port)->peer == own);
}

static bool can_open(struct sm *sm, uint32_t port, const struct port *wanted)
{
	return live_port(sm, port)->state != PORT_ACTIVE &&
	       (!live_port(sm, port)->number || is_inter_switch(sm, port)) &&
	       can_go_active(sm, port, wanted);
}

static bool must_reregister(struct sm *sm, uint32_t port, UNUSED const struct port *wanted)
{
	return participant_at(sm, port)->must_reregister &&
	       live_port(sm, port)->state == PORT_ACTIVE && can_reregister(sm, port);
}

/* A Set for the last plan may still be on its way, and the model does not show it yet. */
static bool await_former_plan(struct sm *sm, struct participant *self)
{
	return condition_of(sm, self->port) & AGENT_WRITING || virtual_is_busy(sm, self->port);
}

static void write_virtual_pkeys(struct sm *sm, struct participant *self, bool only_revoke)
{
	const struct port *wanted = self->is_switch ? NULL : wanted_port(sm, self, self->port);

	if (wanted && wanted->pkeys)
		sm->apply->activates |= virtual_write_pkeys(
			sm, self->port, sm->apply->wanted->fabric, wanted, only_revoke);
}

static bool write_port_tables(struct sm *sm, struct participant *self, enum port_table kind)
{
	for (uint32_t port = self->port; !self->cursor && port <= self->last_port; port++) {
		const struct port *wanted = wanted_port(sm, self, port);

		if (!wanted || condition_of(sm, port) & PORT_FAULTY)
			continue;
		if (kind == PORT_PKEYS && wanted->pkeys)
			port_pkeys_write(sm, port, port_pkeys(sm->apply->wanted->fabric, wanted));
		else if (kind == PORT_QOS && wanted->qos && has_link(sm, port))
			port_qos_write(sm, port, port_qos(sm->apply->wanted->fabric, wanted));
	}
	self->cursor = 1;
	return port_table_is_busy(sm, kind, self->port);
}

/* Gives a port its planned table, less what its host does not hold yet. Before a switch port, a
 * host's functions count too. */
static void write_common_pkeys(struct sm *sm, uint32_t port, const struct port *wanted)
{
	struct pkey_table planned = port_pkeys(sm->apply->wanted->fabric, wanted);
	const struct port *holder =
		live_port(sm, is_end(sm, port) ? port : live_port(sm, port)->peer);
	SCRATCH uint16_t *keys = NEW_ARRAY(uint16_t, planned.count);
	SCRATCH VEC(uint16_t) held = { 0 };

	for (; holder; holder = is_end(sm, port) ? NULL : port_next_virtual(sm->live, holder))
		for (unsigned i = 0; i < port_pkeys(sm->live, holder).count; i++)
			VEC_PUSH(&held, port_pkeys(sm->live, holder).keys[i]);
	pkeys_without_gain(planned, (struct pkey_table){ held.items, held.count }, keys);
	port_pkeys_write(sm, port, (struct pkey_table){ keys, planned.count });
}

static bool revoke_pkeys(struct sm *sm, struct participant *self)
{
	for (uint32_t port = self->port; !self->cursor && port <= self->last_port; port++) {
		const struct port *wanted =
			part_of(sm, port)->loses_key ? wanted_port(sm, self, port) : NULL;

		if (wanted && wanted->pkeys && !(condition_of(sm, port) & PORT_FAULTY))
			write_common_pkeys(sm, port, wanted);
	}
	if (!self->cursor && part_of(sm, self->port)->loses_key)
		write_virtual_pkeys(sm, self, true);
	self->cursor = 1;
	return port_table_is_busy(sm, PORT_PKEYS, self->port) || virtual_is_busy(sm, self->port);
}

static bool write_pkeys(struct sm *sm, struct participant *self)
{
	if (!self->cursor)
		write_virtual_pkeys(sm, self, false);
	return write_port_tables(sm, self, PORT_PKEYS) || virtual_is_busy(sm, self->port);
}

static bool activate_functions(struct sm *sm, struct participant *self)
{
	const struct port *wanted = self->is_switch ? NULL : wanted_port(sm, self, self->port);

	if (!self->cursor && wanted)
		virtual_activate(sm, self->port, sm->apply->wanted->fabric, wanted,
				 self->functions_reregister);
	self->functions_reregister = false;
	self->cursor = 1;
	return virtual_is_busy(sm, self->port);
}

static bool write_qos(struct sm *sm, struct participant *self)
{
	return write_port_tables(sm, self, PORT_QOS);
}

static void took_switch_info(void *context, const struct mad_result *result)
{
	struct sm *sm = context;

	if (!result->mad)
		return;
	if (result->outcome == MAD_REFUSED ||
	    switch_field(result->data, IB_SW_LINEAR_FDB_TOP_F) !=
		    switch_field(result->sent, IB_SW_LINEAR_FDB_TOP_F)) {
		report_refusal(sm, result->tag, result);
	} else if (switch_field(result->data, IB_SW_LIFE_TIME_F) !=
		   switch_field(result->sent, IB_SW_LIFE_TIME_F)) {
		participant_at(sm, result->tag)->drops_lifetime = true;
		note_once(sm, NOTE_SWITCH_INFO, result->tag, "keep its", "LifeTimeValue");
	}
}

/* The top goes to the end of a block and never down, so that hosts come and go without a Set. */
static unsigned wanted_top(const struct sm *sm, const struct switch_node *model)
{
	const struct tables *tables = sm->apply->wanted->tables;
	unsigned top = switch_field(model->info, IB_SW_LINEAR_FDB_TOP_F),
		 highest = MAX(model->lft_cap, 1) - 1u;

	return top >= MIN(tables->top_lid, highest) && top <= highest
		       ? top
		       : MIN(tables->stride - 1, highest);
}

static bool write_switch_info(struct sm *sm, struct participant *self)
{
	const struct switch_node *model = live_switch(sm, self->port);
	unsigned top = wanted_top(sm, model),
		 lifetime = sm->apply->wanted->settings.switch_lifetime;
	uint8_t info[SMP_DATA_BYTES];

	if (switch_field(model->info, IB_SW_LINEAR_FDB_TOP_F) == top &&
	    (self->drops_lifetime || switch_field(model->info, IB_SW_LIFE_TIME_F) == lifetime))
		return false;
	if ((condition_of(sm, self->port) & (AGENT_WRITABLE | AGENT_WRITING)) == AGENT_WRITABLE) {
		draft_switch_info(sm, self->port, info);
		mad_set_field(info, 0, IB_SW_LINEAR_FDB_TOP_F, top);
		mad_set_field(info, 0, IB_SW_LIFE_TIME_F, lifetime);
		discovery_set(sm, self->port, UMAD_SM_ATTR_SWITCH_INFO, info, took_switch_info,
			      self->port);
	}
	return true;
}

static bool write_unused_table(struct sm *sm, struct participant *self)
{
	if (!self->cursor)
		forwarding_write_if_unused(sm, self->port);
	self->cursor = 1;
	return forwarding_is_writing(sm, self->port);
}

/* A switch that restarts before this shows it here. One that restarts later has its ports back in
 * Init, where they refuse to go Active. So no port goes Active on a blank switch. */
static bool confirm_switch(struct sm *sm, struct participant *self)
{
	for (uint32_t port = self->port + 1; !self->cursor && port <= self->last_port; port++)
		if (live_port(sm, port)->state == PORT_ARMED) {
			self->cursor = 1;
			recheck_switch(sm, self->port);
		}
	return self->cursor && !(condition_of(sm, self->port) & AGENT_WRITABLE);
}

/* A step is either a function that is called until it returns false; or a Set of PortInfo
 * for each port at which it is due. */
static const struct step {
	enum stage stage;
	bool (*work)(struct sm *sm, struct participant *self);
	bool only_switches;
	bool (*is_due)(struct sm *sm, uint32_t port, const struct port *wanted);
	uint8_t next_state; /* 0 for no change */
} steps[STEP_END] = {
	[STEP_BEGIN] = { STAGE_UNDO, await_former_plan },
	[STEP_REVOKE] = { STAGE_UNDO, revoke_pkeys },
	[STEP_LIMIT] = { STAGE_UNDO, write_limits, .only_switches = true },
	[STEP_RESTART] = { STAGE_UNDO, .is_due = link_must_restart, PORT_DOWN },
	[STEP_PKEYS] = { STAGE_PREPARE, write_pkeys },
	[STEP_END_PORT] = { STAGE_PREPARE, .is_due = end_port_differs },
	[STEP_SWITCH] = { STAGE_PREPARE, write_switch_info, .only_switches = true },
	[STEP_TABLE] = { STAGE_PREPARE, write_unused_table, .only_switches = true },
	[STEP_LINK] = { STAGE_PREPARE, .is_due = link_differs },
	[STEP_QOS] = { STAGE_PREPARE, write_qos },
	[STEP_ARM] = { STAGE_PREPARE, .is_due = can_be_armed, PORT_ARMED },
	[STEP_CONFIRM] = { STAGE_CONFIRM, confirm_switch, .only_switches = true },
	[STEP_OPEN] = { STAGE_LINKS, .is_due = can_open, PORT_ACTIVE },
	[STEP_ACTIVATE] = { STAGE_HOSTS, .is_due = can_go_active, PORT_ACTIVE },
	[STEP_REREGISTER] = { STAGE_HOSTS, .is_due = must_reregister },
	[STEP_FUNCTIONS] = { STAGE_HOSTS, activate_functions },
};

/* The cursor passes a port only when nothing is left to do for it. */
static bool set_due_ports(struct sm *sm, struct participant *self, const struct step *step)
{
	bool unfinished = false;

	for (uint32_t port = self->port + self->cursor; port <= self->last_port; port++) {
		const struct port *wanted = wanted_port(sm, self, port);
		unsigned condition =
			wanted && step->is_due(sm, port, wanted) ? condition_of(sm, port) : 0;

		if (!condition || condition & PORT_FAULTY) {
			self->cursor += !unfinished;
			continue;
		}
		if (!(condition & AGENT_WRITABLE))
			return true;
		if (!(condition & PORT_BUSY))
			set_port_info(sm, port, wanted, step->next_state,
				      step->stage == STAGE_HOSTS);
		unfinished = true;
	}
	return unfinished;
}

/* Its neighbours have passed over their links to it. */
static void call_neighbours(struct sm *sm, const struct participant *self)
{
	for (uint32_t port = self->port; port <= self->last_port; port++) {
		struct participant *far = participant_at(sm, live_port(sm, port)->peer);

		if (!far || far->step < STEP_ACTIVATE)
			continue;
		far->step = STEP_ACTIVATE;
		far->cursor = 0;
		take_steps(sm, far);
	}
}

/* Returns whether it has stopped in the middle of a step. */
static bool go_on(struct sm *sm, struct participant *self)
{
	while (!sm->apply->interrupted && is_sound(sm, self)) {
		const struct step *step = &steps[self->step];

		if (self->step == STEP_END)
			return false;
		if (self->is_switch || !step->only_switches) {
			if (step->stage > sm->apply->open_stage)
				return false;
			if (step->work ? step->work(sm, self) : set_due_ports(sm, self, step))
				return true;
		}
		self->cursor = 0;
		if (self->step++ == STEP_CONFIRM && sm->apply->open_stage == STAGE_HOSTS)
			call_neighbours(sm, self);
	}
	return condition_of(sm, self->port) & AGENT_WRITING;
}

void take_steps(struct sm *sm, struct participant *self)
{
	struct apply *apply = sm->apply;

	if (!self->admitted || self->stepping)
		return;
	self->stepping = true;

	bool at_work = go_on(sm, self);
	bool awaited =
		at_work && ((self->needed && self->step <= STEP_OPEN) ||
			    (self->is_switch && !self->unready && self->step == STEP_REVOKE) ||
			    !(condition_of(sm, self->port) & AGENT_LATE));

	self->stepping = false;
	apply->at_work += at_work - self->at_work;
	apply->awaited += awaited - self->awaited;
	if (self->awaited && !apply->awaited)
		timer_start(&apply->advance, 0);
	if (self->at_work && !at_work && !apply_is_running(sm)) {
		discovery_announce(sm, apply->incomplete);
		apply->incomplete = false;
	}
	self->at_work = at_work;
	self->awaited = awaited;
}

bool routes_depend_on(const struct sm *sm, const struct participant *self)
{
	const struct switch_node *model = self->is_switch ? live_switch(sm, self->port) : NULL;

	for (uint32_t port = self->port; port <= self->last_port; port++)
		if (live_port(sm, port)->state != PORT_ACTIVE && part_of(sm, port)->planned &&
		    is_inter_switch(sm, port) &&
		    !(wanted_port(sm, self, port) &&
		      wanted_port(sm, self, port)->avoid & AVOID_UNREADY))
			return true;
	return self->port == own_end_port(sm) ||
	       (model && !self->unready &&
		wanted_top(sm, model) != switch_field(model->info, IB_SW_LINEAR_FDB_TOP_F));
}
