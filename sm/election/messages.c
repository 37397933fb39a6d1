/* The SMInfo requests that the election answers and sends, and its one trap. */
#include "sm/discovery/discovery.h"
#include "sm/election/internal.h"

#define NUDGE_PERIOD (5 * SECONDS)
#define SEARCH_PERIOD (20 * SECONDS)

/* A master that keeps offering the role gets its way, or the two would pass it back and forth. */
enum { OFFERS_DECLINED = 2 };

#define OFFER_REPEATED_WITHIN (1 * SECONDS) /* because the answer was lost */
#define OFFERS_FORGOTTEN_AFTER (600 * SECONDS)

/* M_KeyProtectBits from which on a Get with the wrong key is not answered. */
enum { PROTECTION_OF_GETS = 2 };

const struct port *election_own_port(const struct election *election)
{
	const struct sm *sm = election->peers.sm;

	return own_end_port(sm) == NO_INDEX ? NULL : live_port(sm, own_end_port(sm));
}

static unsigned own_port_field(const struct election *election, enum MAD_FIELDS field)
{
	const struct port *port = election_own_port(election);

	return port ? mad_get_field((void *)port->info, 0, field) : 0;
}

uint16_t election_named_lid(const struct election *election)
{
	return own_port_field(election, IB_PORT_SMLID_F);
}

static uint64_t own_m_key(const struct election *election)
{
	return believed_m_key(election->peers.sm, own_end_port(election->peers.sm));
}

bool election_port_has_m_key(const struct election *election)
{
	return own_m_key(election);
}

struct manager_info election_own_info(const struct election *election)
{
	static const enum sm_state shown[] = {
		[ELECTION_DISCOVERING] = SM_DISCOVERING, [ELECTION_STANDBY] = SM_STANDBY,
		[ELECTION_MASTER] = SM_MASTER,		 [ELECTION_CONFIRMING] = SM_MASTER,
		[ELECTION_CONTESTED] = SM_MASTER,	 [ELECTION_HANDING_OVER] = SM_MASTER,
		[ELECTION_NOT_ACTIVE] = SM_NOT_ACTIVE,	 [ELECTION_OBSERVING] = SM_NOT_ACTIVE,
	};
	const struct port *port = election_own_port(election);

	return (struct manager_info){
		.guid = port ? port->guid : 0,
		.key = election->settings.sm_key,
		.activity = mad_engine_counters(election->peers.engine)->sent,
		.priority = election->settings.priority,
		/* Any master would hand the role straight back to a better standby. */
		.state = election->in_reserve ? SM_NOT_ACTIVE : shown[election->state],
		.is_ibfm = true,
		.in_reserve = election->in_reserve && election->state == ELECTION_STANDBY,
		.isolates = election->own->listener.isolates(election->own->listener.context),
		.lid = port ? port->lid : 0,
	};
}

void election_introduce(void *context, uint8_t *data)
{
	const struct election *election = context;
	struct manager_info own = election_own_info(election);

	own.key = 0;
	if (election->state != ELECTION_OBSERVING)
		manager_info_write(data, &own, false);
}

static void respond(const struct election *election, const struct mad_message *request,
		    uint16_t status, bool with_key)
{
	/* Managers ask by directed route, and the operator's tools by LID. */
	bool from_other_kind =
		mad_header_read(request->bytes).class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
		!manager_info_read(request->bytes + MAD_DATA_OFFSET, false).is_ibfm;
	struct manager_info own =
		from_other_kind ? election_info_for_others(election) : election_own_info(election);
	uint8_t mad[MAD_BYTES];

	memcpy(mad, request->bytes, sizeof(mad));
	mad_make_response(mad, status);
	if (!with_key)
		own.key = 0;
	manager_info_write(mad + MAD_DATA_OFFSET, &own, true);
	mad_send_unanswered(election->peers.engine,
			    &(struct mad_message){ request->address, mad, sizeof(mad) });
}

static bool answer_for_listener(const struct election *election, const struct mad_message *request)
{
	const struct election_listener *listener = &election->own->listener;
	uint8_t mad[MAD_BYTES];

	memcpy(mad, request->bytes, sizeof(mad));
	if (!listener->answer(listener->context, mad_header_read(mad).modifier,
			      mad + MAD_DATA_OFFSET))
		return false;
	mad_make_response(mad, 0);
	mad_send_unanswered(election->peers.engine,
			    &(struct mad_message){ request->address, mad, sizeof(mad) });
	return true;
}

/* A manager that keeps asking from a port that the model lacks has found a link that we have not:
 * another master has cleared the switch's change flag first, and got the trap. */
static void look_for_stranger(struct election *election)
{
	struct election_private *own = election->own;
	usec_t now = clock_now(election->peers.clock);

	if (now - own->stranger_asked_at > SEARCH_PERIOD)
		own->stranger_since = now;
	own->stranger_asked_at = now;
	if (now - own->stranger_since < PEER_POLL_PERIOD / 2 ||
	    (own->searched_at && now - own->searched_at < SEARCH_PERIOD))
		return;
	own->searched_at = now;
	sm_rediscover(election->peers.sm);
}

/* Anybody can write anything into a request, so it is only a reason to ask. */
static void hear_introduction(struct election *election, const struct manager_info *sender)
{
	struct peer *peer = sender->is_ibfm ? peers_meet(&election->peers, sender->guid) : NULL;

	if (peer &&
	    (!peer_answers(peer) || !peer->info.is_ibfm || peer->info.state != sender->state ||
	     peer->info.priority != sender->priority || peer->info.lid != sender->lid))
		peer_ask(peer);
	if (!peer && sender->is_ibfm)
		look_for_stranger(election);
}

static bool declines_role(struct election *election, const struct manager_info *sender)
{
	struct election_private *own = election->own;
	usec_t now = clock_now(election->peers.clock);

	if (own->holds_role || !election_wins_only_by_guid(election, sender))
		return false;
	if (now - own->offered_at > OFFERS_FORGOTTEN_AFTER)
		own->offers = 0;
	own->offers += !own->offerer || now - own->offered_at > OFFER_REPEATED_WITHIN;
	own->offered_at = now;
	own->offerer = own->offers <= OFFERS_DECLINED ? sender->guid : 0;
	return own->offerer;
}

static void obey(struct election *election, const struct mad_message *request,
		 const struct manager_info *sender, uint32_t control)
{
	enum election_event event = EVENT_HANDOVER + (control - SM_HANDOVER);
	bool legal = control >= SM_HANDOVER && control <= SM_DISCOVER &&
		     sender->state == (control == SM_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER) &&
		     election_accepts(election, event);
	struct peer *peer = legal ? peers_meet(&election->peers, sender->guid) : NULL;

	if (legal && control == SM_HANDOVER && declines_role(election, sender))
		legal = false;
	respond(election, request, legal ? 0 : UMAD_STATUS_INVALID_ATTR_VALUE, true);
	if (!legal)
		return;
	if (peer && control == SM_HANDOVER) {
		peer->info = *sender;
		peer_assume(peer, SM_NOT_ACTIVE); /* until it says whether it wants the role back */
		election_send_control(election, peer, SM_ACKNOWLEDGE, SM_STANDBY);
	}
	election->own->leader = sender->guid;
	election_raise(election, event);
}

static bool has_read_own_port(const struct election *election)
{
	static const uint8_t unread[SMP_DATA_BYTES];
	const struct port *port = election_own_port(election);

	return port && memcmp(port->info, unread, sizeof(unread)) != 0;
}

/* A newcomer says nothing until its port has told it whether there is a master, and a master that
 * may have been replaced says nothing until it knows. Whoever asked will ask again. */
static bool can_speak(const struct election *election)
{
	return has_read_own_port(election) && election->state != ELECTION_CONFIRMING &&
	       !(election->state == ELECTION_MASTER && election_was_paused(election));
}

void election_receive(void *context, const struct mad_message *request)
{
	struct election *election = context;
	struct mad_header header = mad_header_read(request->bytes);
	struct manager_info sender = manager_info_read(request->bytes + MAD_DATA_OFFSET, false);
	bool is_get = header.method == UMAD_METHOD_GET;

	if (!can_speak(election) || (!is_get && header.method != UMAD_METHOD_SET))
		return;
	/* The kernel passes SMInfo on unchecked, so the port's M_Key is ours to enforce. */
	if (own_m_key(election) &&
	    get_be64(request->bytes + MAD_KEY_OFFSET) != own_m_key(election)) {
		unsigned protection = own_port_field(election, IB_PORT_MKEY_PROT_BITS_F);

		if (is_get && protection < PROTECTION_OF_GETS)
			respond(election, request, 0, !protection);
	} else if (is_get && header.modifier && answer_for_listener(election, request)) {
		return;
	} else if (is_get) {
		respond(election, request, 0, true);
		hear_introduction(election, &sender);
	} else if (sender.key != election->settings.sm_key) {
		respond(election, request, UMAD_STATUS_INVALID_ATTR_VALUE, false);
	} else {
		obey(election, request, &sender, header.modifier);
	}
}

/* Whatever comes of it shows in the peer's next SMInfo. */
void election_send_control(struct election *election, const struct peer *peer,
			   enum sm_control control, enum sm_state state)
{
	struct manager_info own = election_own_info(election);
	uint8_t data[SMP_DATA_BYTES];

	own.state = state;
	manager_info_write(data, &own, false);
	sm_submit(election->peers.sm, peer->node_guid, peer->port,
		  (struct mad_request){ .method = UMAD_METHOD_SET,
					.attribute = UMAD_SM_ATTR_SM_INFO,
					.modifier = control,
					.data = data,
					.data_length = sizeof(data),
					.priority = MAD_PRIORITY_URGENT,
					.even_as_standby = true,
					.context = election });
}

void election_nudge(struct election *election, const struct peer *peer)
{
	const struct port *port = election_own_port(election);
	usec_t now = clock_now(election->peers.clock);
	uint8_t mad[MAD_BYTES];

	if (!port || !port->lid || !peer_lid(peer) ||
	    (election->own->nudged_at && now - election->own->nudged_at < NUDGE_PERIOD))
		return;
	election->own->nudged_at = now;
	priority_trap_write(mad, now, port->lid, !port->number, port->capabilities | CAP_IS_SM);
	mad_send_unanswered(election->peers.engine,
			    &(struct mad_message){ { .lid = peer_lid(peer) }, mad, sizeof(mad) });
}
