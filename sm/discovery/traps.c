/* Traps only say where to look: what changed is always read from the node. Each is repressed, but
 * a node that sends too many is looked at once a second and no more. */
#include "mad/wire/virtual.h"
#include "sm/discovery/internal.h"

/* A switch whose neighbours all lose power sends one for each port. */
enum { TRAP_BURST = 2 * MAX_PORTS, LOG_BURST = 20 };

#define TRAP_INTERVAL (50 * MILLISECONDS)
#define LOG_INTERVAL (10 * SECONDS)
#define FLOOD_MEMORY (600 * SECONDS)
#define STRAY_INTERVAL (1 * SECONDS)

static const struct trap_meaning {
	uint16_t number;
	unsigned needs;
	const char *complaint;
} meanings[] = {
	{ UMAD_SM_LINK_STATE_CHANGED_TRAP, NEED_SWITCH_INFO, NULL },
	{ UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP, 0, "too many link errors" },
	{ UMAD_SM_BUFFER_OVERRUN_THRESHOLD_TRAP, 0, "too many buffer overruns" },
	{ UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP, 0, "that flow control has stopped" },
	{ UMAD_SM_LOCAL_CHANGES_TRAP, NEED_END_PORT | NEED_DESCRIPTION, NULL },
	{ UMAD_SM_BAD_MKEY_TRAP, 0, "an SMP with a wrong M_Key" },
	{ UMAD_SM_BAD_PKEY_TRAP, 0, "a packet with a wrong P_Key" },
	{ UMAD_SM_BAD_QKEY_TRAP, 0, "a packet with a wrong Q_Key" },
	{ UMAD_SM_BAD_SWITCH_PKEY_TRAP, 0, "a packet with a wrong P_Key" },
	{ TRAP_VPORT_LOCAL_CHANGE, NEED_VIRTUAL_NAMES, NULL },
	{ TRAP_VPORT_STATE, NEED_VIRTUAL, NULL },
	{ TRAP_VPORT_BAD_PKEY, 0, "a packet with a wrong P_Key at a virtual port" },
	{ TRAP_VPORT_BAD_QKEY, 0, "a packet with a wrong Q_Key at a virtual port" },
};

static bool is_of_virtual_port(struct trap_meaning meaning)
{
	return meaning.number >= TRAP_VPORT_LOCAL_CHANGE;
}

static struct trap_meaning meaning_of(const uint8_t *notice)
{
	unsigned number = mad_get_field((void *)notice, 0, IB_NOTICE_TRAP_NUMBER_F);
	bool generic = mad_get_field((void *)notice, 0, IB_NOTICE_IS_GENERIC_F);

	if (!generic)
		number = get_be16(notice + VPORT_TRAP_NUMBER);
	for (size_t i = 0; i < ARRAY_LENGTH(meanings); i++)
		if (meanings[i].number == number && is_of_virtual_port(meanings[i]) != generic)
			return meanings[i];
	return (struct trap_meaning){ 0 };
}

static struct agent *sender_of(const struct sm *sm, uint16_t lid)
{
	if (!lid)
		return sm->discovery->root;
	if (!lid_is_unicast(lid) || sm->discovery->absorb.port_by_lid[lid] == NO_INDEX)
		return NULL;

	struct agent *agent = watch_of(sm, sm->discovery->absorb.port_by_lid[lid])->agent;
	return agent->present && live_port(sm, agent->port)->lid == lid ? agent : NULL;
}

static void repress(struct sm *sm, const struct mad_message *trap, const struct agent *sender)
{
	struct mad_header header = mad_header_read(trap->bytes);
	struct mad_message answer = { trap->address, NULL, MAD_BYTES };
	uint8_t mad[MAD_BYTES];

	header.method = UMAD_METHOD_TRAP_REPRESS;
	answer.bytes = memcpy(mad, trap->bytes, sizeof(mad));
	mad_header_write(mad, &header);
	put_be64(mad + MAD_KEY_OFFSET, sender ? sender->m_key : candidate_m_key(sm, 0, 0));
	if (!answer.address.lid && sender)
		answer.address.lid = live_port(sm, sender->port)->lid;
	if (answer.address.lid)
		mad_send_unanswered(sm->engine, &answer);
}

/* Traps 129 to 131 name a port. Any other is about its sender. */
static uint32_t port_in_trap(const struct sm *sm, const struct agent *sender,
			     struct trap_meaning meaning, const uint8_t *notice)
{
	const struct node *node = live_node(sm, sender->port);
	unsigned number = ((const ib_mad_notice_attr_t *)notice)->data_details.ntc_129_131.port_num;

	return meaning.complaint && meaning.number <= UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP &&
			       number <= node->port_count
		       ? node->first_port + number
		       : sender->port;
}

static void complain(struct sm *sm, const struct port *port, struct trap_meaning meaning)
{
	if (rate_limit_allows(&sm->discovery->traps.log_limit, clock_now(sm->clock), LOG_INTERVAL,
			      LOG_BURST))
		event_emit(sm->events,
			   (struct event){ LOG_LEVEL_WARNING, "trap",
					   port_node(sm->live, port)->guid, port->number },
			   "%s reports %s (trap %u)", port_label(sm->live, port).text,
			   meaning.complaint, meaning.number);
}

static bool is_flooding(const struct sm *sm, const struct trap_sender *record)
{
	return record->flooded_at && clock_now(sm->clock) - record->flooded_at < FLOOD_MEMORY;
}

static void tell_flood(const struct sm *sm, const struct trap_sender *record, sm_problem_fn *visit,
		       void *context)
{
	const struct port *port = live_port(sm, record->flood_port);
	const struct node *node = port_node(sm->live, port);
	struct sm_problem problem = { "trap-flood", node->guid, port->number, .is_warning = true };

	snprintf(problem.text, sizeof(problem.text),
		 "%s floods the manager with traps (number %u); they are repressed, and most are "
		 "ignored",
		 port->number ? port_label(sm->live, port).text : node_label(sm->live, node).text,
		 record->flood_trap);
	visit(context, &problem);
}

void traps_each_flood(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	VEC_FOREACH (record, &sm->discovery->traps.senders)
		if (is_flooding(sm, record))
			tell_flood(sm, record, visit, context);
}

static bool floods(struct sm *sm, struct agent *sender, const uint8_t *notice)
{
	while (sm->discovery->traps.senders.count <= sender->index)
		VEC_PUSH(&sm->discovery->traps.senders, (struct trap_sender){ 0 });

	struct trap_sender *record = &sm->discovery->traps.senders.items[sender->index];
	if (rate_limit_allows(&record->limit, clock_now(sm->clock), TRAP_INTERVAL,
			      sender->is_switch ? TRAP_BURST : LOG_BURST))
		return false;
	if (!is_flooding(sm, record)) {
		record->flood_port = port_in_trap(sm, sender, meaning_of(notice), notice);
		record->flood_trap = mad_get_field((void *)notice, 0, IB_NOTICE_TRAP_NUMBER_F);
		tell_flood(sm, record, announce_shortfall, sm);
	}
	record->flooded_at = clock_now(sm->clock);
	return true;
}

void traps_receive(void *context, const struct mad_message *message)
{
	struct sm *sm = context;
	const uint8_t *notice = message->bytes + MAD_DATA_OFFSET;
	struct agent *sender = sender_of(sm, message->address.lid);
	struct trap_meaning meaning = meaning_of(notice);

	if (mad_header_read(message->bytes).method != UMAD_METHOD_TRAP)
		return;
	/* A repress with the wrong M_Key causes a trap about that, so those two could chase each
	 * other. */
	bool flooding = sender && floods(sm, sender, notice);
	if (sm->master && (meaning.number != UMAD_SM_BAD_MKEY_TRAP || (sender && !flooding)))
		repress(sm, message, sender);
	if (!sender) {
		if (rate_limit_allows(&sm->discovery->traps.stray_limit, clock_now(sm->clock),
				      STRAY_INTERVAL, 1))
			sm_sweep(sm);
		return;
	}
	if (flooding) {
		sweep_defer(sm, sender, meaning.needs);
		return;
	}
	if (meaning.complaint)
		complain(sm, live_port(sm, port_in_trap(sm, sender, meaning, notice)), meaning);
	/* An adapter's port has no SwitchInfo to ask. */
	agent_prompt(sm, sender,
		     sender->is_switch || !meaning.needs ? meaning.needs
							 : meaning.needs | NEED_END_PORT);
	/* These would tell the host's partitions of its tenants' keys. */
	if (sm->listener.trap && !is_of_virtual_port(meaning))
		sm->listener.trap(sm->listener.context, notice, live_port(sm, sender->port)->lid);
}
