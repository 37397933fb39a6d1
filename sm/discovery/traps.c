/* Traps only say where to look: what changed is always read from the node. Each is repressed, but
 * a node that sends too many is looked at once a second and no more. */
#include "sm/discovery/internal.h"

/* A switch whose neighbours all lose power sends one for each port. */
enum { TRAP_BURST = 2 * MAX_PORTS, LOG_BURST = 20 };

#define TRAP_INTERVAL (50 * MILLISECONDS)
#define LOG_INTERVAL (10 * SECONDS)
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
};

static struct trap_meaning meaning_of(const uint8_t *notice)
{
	unsigned number = mad_get_field((void *)notice, 0, IB_NOTICE_TRAP_NUMBER_F);
	bool generic = mad_get_field((void *)notice, 0, IB_NOTICE_IS_GENERIC_F);

	for (size_t i = 0; generic && i < ARRAY_LENGTH(meanings); i++)
		if (meanings[i].number == number)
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

static void complain(struct sm *sm, const struct agent *sender, struct trap_meaning meaning,
		     const uint8_t *notice)
{
	const struct node *node = live_node(sm, sender->port);
	const struct port *port = live_port(sm, sender->port);
	unsigned number = ((const ib_mad_notice_attr_t *)notice)->data_details.ntc_129_131.port_num;

	if (meaning.number <= UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP && number <= node->port_count)
		port = node_port(sm->live, node, number);
	if (rate_limit_allows(&sm->discovery->traps.log_limit, clock_now(sm->clock), LOG_INTERVAL,
			      LOG_BURST))
		event_emit(sm->events,
			   (struct event){ LOG_LEVEL_WARNING, "trap", node->guid, port->number },
			   "%s reports %s (trap %u)", port_label(sm->live, port).text,
			   meaning.complaint, meaning.number);
}

static bool floods(struct sm *sm, struct agent *sender)
{
	const struct port *port = live_port(sm, sender->port);

	while (sm->discovery->traps.senders.count <= sender->index)
		VEC_PUSH(&sm->discovery->traps.senders, (struct trap_sender){ 0 });

	struct trap_sender *record = &sm->discovery->traps.senders.items[sender->index];
	if (rate_limit_allows(&record->limit, clock_now(sm->clock), TRAP_INTERVAL,
			      sender->is_switch ? TRAP_BURST : LOG_BURST))
		return false;
	if (!record->flood_named)
		event_emit(sm->events,
			   (struct event){ LOG_LEVEL_WARNING, "trap-flood",
					   live_node(sm, sender->port)->guid, port->number },
			   "%s floods the manager with traps; they are repressed, and most are "
			   "ignored",
			   port_label(sm->live, port).text);
	record->flood_named = true;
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
	bool flooding = sender && floods(sm, sender);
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
		complain(sm, sender, meaning, notice);
	/* An adapter's port has no SwitchInfo to ask. */
	agent_prompt(sm, sender,
		     sender->is_switch || !meaning.needs ? meaning.needs
							 : meaning.needs | NEED_END_PORT);
	if (sm->listener.trap)
		sm->listener.trap(sm->listener.context, notice, live_port(sm, sender->port)->lid);
}
