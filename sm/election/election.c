/* The states of mastership, as one table of transitions, and what keeps time for them. */
#include "mad/wire/ib.h"
#include "sm/election/internal.h"

#define PAUSE_LEAST (2 * PEER_POLL_PERIOD)
/* Between two attempts to hand over to one peer, in case it takes the role and drops it. */
#define HANDOVER_INTERVAL (10 * SECONDS)

static void hand_role_to(struct election *election, uint64_t guid)
{
	struct peer *peer = peers_find(&election->peers, guid);

	election->own->leader = guid;
	if (election_key_differs(election, peer))
		return;
	election_send_control(election, peer, SM_HANDOVER, SM_MASTER);
	peer_assume(peer, SM_MASTER);
	peer->handover_barred_until = clock_now(election->peers.clock) + HANDOVER_INTERVAL;
}

static void give_way(struct election *election)
{
	hand_role_to(election, election->own->leader);
}

static void pass_on(struct election *election)
{
	election->in_reserve = election->successor_was_named;
	hand_role_to(election, election->own->successor);
}

static void give_back(struct election *election)
{
	election->own->offerer = 0;
	log_info("the role was offered at no higher priority, and is given back");
	give_way(election);
}

/* What a standby has seen may be some seconds old, and a master must not act on that. */
static void look_afresh(struct election *election)
{
	sm_rediscover(election->peers.sm);
}

static void rediscover(struct election *election)
{
	election->own->has_looked = false;
	look_afresh(election);
	peers_check_again(&election->peers);
}

static void keep_role(struct election *election)
{
	peers_find(&election->peers, election->own->successor)->handover_barred_until =
		clock_now(election->peers.clock) + HANDOVER_INTERVAL;
	election->own->successor = 0;
	election->successor_was_named = false;
	look_afresh(election);
}

static void overrule(struct election *election)
{
	peers_find(&election->peers, election->own->leader)->overruled = true;
	rediscover(election);
}

static void on_own_port_info(void *context, const struct mad_result *result)
{
	struct election *election = context;

	if (election->state != ELECTION_CONFIRMING)
		return;
	election->own->has_looked = true;
	if (result->outcome != MAD_ANSWERED ||
	    mad_get_field((void *)result->data, 0, IB_PORT_SMLID_F) != election_named_lid(election))
		election_raise(election, EVENT_IN_DOUBT);
	election_review_soon(election);
}

/* A manager that began during the pause is not among the peers, but would have told our port. */
static void confirm(struct election *election)
{
	const struct port *port = election_own_port(election);

	election->own->has_looked = !port;
	peers_check_again(&election->peers);
	if (port)
		sm_submit(election->peers.sm, port_node(sm_fabric(election->peers.sm), port)->guid,
			  port->number,
			  (struct mad_request){ .method = UMAD_METHOD_GET,
						.attribute = UMAD_SM_ATTR_PORT_INFO,
						.modifier = port->number,
						.priority = MAD_PRIORITY_URGENT,
						.done = on_own_port_info,
						.context = election });
}

#define FROM(state) (1u << ELECTION_##state)
#define MANAGING (FROM(MASTER) | FROM(CONFIRMING) | FROM(CONTESTED))

static const struct transition {
	unsigned from;
	enum election_event event;
	enum election_state to;
	void (*action)(struct election *election);
	const char *why; /* for the log; followed by the leader, if it ends in a space */
} transitions[] = {
	{ FROM(DISCOVERING), EVENT_NO_LEADER, ELECTION_MASTER, NULL,
	  "no other manager has a claim" },
	{ FROM(DISCOVERING), EVENT_LEADER_FOUND, ELECTION_STANDBY, NULL, "behind " },
	/* OpenSM hands over even to one that is still discovering, which then finds no master. */
	{ FROM(DISCOVERING), EVENT_HANDOVER, ELECTION_DISCOVERING, NULL, NULL },

	{ FROM(DISCOVERING) | FROM(STANDBY), EVENT_OFFERER_IDLE, ELECTION_STANDBY, give_back,
	  "behind " },

	{ FROM(STANDBY), EVENT_HANDOVER, ELECTION_MASTER, look_afresh,
	  "the role was handed over by " },
	{ FROM(STANDBY), EVENT_NO_LEADER, ELECTION_DISCOVERING, rediscover, "there is no master" },
	{ FROM(STANDBY), EVENT_DISCOVER, ELECTION_DISCOVERING, rediscover, "asked to by " },
	{ FROM(STANDBY), EVENT_DISABLE, ELECTION_NOT_ACTIVE, NULL, "disabled by " },
	{ FROM(STANDBY) | FROM(NOT_ACTIVE), EVENT_GO_STANDBY, ELECTION_STANDBY, NULL,
	  "asked to by " },
	{ FROM(STANDBY), EVENT_ACKNOWLEDGE, ELECTION_STANDBY, NULL, NULL },

	{ FROM(MASTER), EVENT_SUCCESSOR_READY, ELECTION_HANDING_OVER, NULL,
	  "a standby is to be master" },
	{ FROM(HANDING_OVER), EVENT_SUCCESSOR_READY, ELECTION_STANDBY, pass_on, "handed over to " },
	{ FROM(HANDING_OVER), EVENT_SUCCESSOR_BEHIND, ELECTION_MASTER, keep_role,
	  "the standby lacks the last changes" },
	{ FROM(MASTER) | FROM(CONFIRMING), EVENT_PAUSED, ELECTION_CONFIRMING, confirm,
	  "this process stood still" },
	{ FROM(CONFIRMING), EVENT_CONFIRMED, ELECTION_MASTER, NULL, "nobody took over meanwhile" },

	{ FROM(MASTER), EVENT_LESSER_MASTER, ELECTION_CONTESTED, NULL,
	  "waiting for a handover from " },
	{ FROM(MASTER) | FROM(CONTESTED), EVENT_BETTER_MASTER, ELECTION_STANDBY, give_way,
	  "gave way to " },
	{ MANAGING, EVENT_LEADER_FOUND, ELECTION_STANDBY, NULL, "gave way to " },
	/* The other master may have written anywhere, so the winner starts anew. */
	{ MANAGING, EVENT_HANDOVER, ELECTION_DISCOVERING, rediscover,
	  "a second master gave way: " },
	{ FROM(CONTESTED), EVENT_RIVAL_STAYS, ELECTION_DISCOVERING, overrule,
	  "the tenants are not left to " },
	{ MANAGING | FROM(HANDING_OVER), EVENT_IN_DOUBT, ELECTION_DISCOVERING, rediscover,
	  "the subnet has changed hands or been cut off" },
};

static const char *const state_names[] = {
	[ELECTION_DISCOVERING] = "discovering",
	[ELECTION_STANDBY] = "standby",
	[ELECTION_MASTER] = "master",
	[ELECTION_CONFIRMING] = "checking that this is still the master",
	[ELECTION_CONTESTED] = "one of two masters",
	[ELECTION_HANDING_OVER] = "handing over",
	[ELECTION_NOT_ACTIVE] = "not active",
};

static const struct transition *find_transition(const struct election *election,
						enum election_event event)
{
	for (size_t i = 0; i < ARRAY_LENGTH(transitions); i++)
		if (transitions[i].event == event && transitions[i].from & 1u << election->state)
			return &transitions[i];
	return NULL;
}

bool election_accepts(const struct election *election, enum election_event event)
{
	return find_transition(election, event);
}

static void log_transition(const struct election *election, const struct transition *transition)
{
	const char *why = transition->why;
	const struct peer *peer = why[strlen(why) - 1] == ' '
					  ? peers_find(&election->peers, election->own->leader)
					  : NULL;

	event_emit(election->peers.events,
		   (struct event){ LOG_LEVEL_INFO, "role", peer ? peer->node_guid : 0 },
		   "now %s: %s%s", state_names[transition->to], why,
		   peer ? peer_label(peer).text : "");
}

void election_raise(struct election *election, enum election_event event)
{
	const struct transition *transition = find_transition(election, event);
	enum election_state before = election->state;

	if (!transition)
		return;
	election->state = transition->to;
	if (transition->action)
		transition->action(election);
	if (election->state == before)
		return;
	election->entered_at = clock_now(election->peers.clock);
	election->own->nudged_at = 0;
	if (election->state == ELECTION_MASTER) {
		election->in_reserve = false;
		election->own->offerer = 0;
	}
	if (election->state == ELECTION_MASTER || election->state == ELECTION_STANDBY) {
		election->own->has_had_role = true;
		election->own->holds_role = election->state == ELECTION_MASTER;
	}
	if (!(MANAGING & 1u << election->state))
		election->own->port_named_us = false;
	if (election->state == ELECTION_DISCOVERING || election->state == ELECTION_STANDBY) {
		election->own->successor = 0;
		election->successor_was_named = false;
	}
	log_transition(election, transition);
	election->own->listener.state_changed(election->own->listener.context, before);
	/* Our questions tell those of our own kind of the new state. */
	VEC_FOREACH (each, &election->peers.all)
		if ((*each)->info.is_ibfm && peer_answers(*each))
			peer_ask(*each);
	election_review_soon(election);
}

bool election_was_paused(const struct election *election)
{
	return clock_now(election->peers.clock) - election->own->ticked_at > PAUSE_LEAST;
}

static bool may_set(void *context)
{
	const struct election *election = context;

	return election->state == ELECTION_MASTER && !election_was_paused(election) &&
	       peers_all_checked(&election->peers);
}

static void report_silence(struct election *election)
{
	const struct peer *master = election_master(election);
	bool silent = master && master->silent_since && election->state == ELECTION_STANDBY;
	bool lasting =
		silent && clock_now(election->peers.clock) - master->silent_since > PAUSE_LEAST;

	if (lasting && !election->own->silence_reported)
		event_emit(election->peers.events,
			   (struct event){ LOG_LEVEL_WARNING, "master-silent", master->node_guid },
			   "the master at %s does not answer; taking over if that lasts for %d s",
			   peer_label(master).text, (int)(election->settings.grace / SECONDS));
	election->own->silence_reported = lasting;
}

static void report_keys(struct election *election)
{
	VEC_FOREACH (each, &election->peers.all) {
		struct peer *peer = *each;
		bool differs = election_key_differs(election, peer);

		if (differs && !peer->key_reported)
			event_emit(election->peers.events,
				   (struct event){ LOG_LEVEL_ERROR, "sm-key-differs",
						   peer->node_guid },
				   "the manager at %s has another SM_Key, so the two cannot work "
				   "together; give both the same key, or stop one",
				   peer_label(peer).text);
		peer->key_reported = differs;
	}
}

static void review(void *context)
{
	struct election *election = context;

	if (election_was_paused(election))
		return; /* until the tick, which is overdue */
	peers_follow_fabric(&election->peers);
	report_keys(election);
	VEC_FOREACH (each, &election->peers.all)
		(*each)->overruled &= (*each)->info.state == SM_MASTER && election->own->holds_role;
	election_raise(election, election_assess(election));
	report_silence(election);
	if (may_set(election))
		mad_engine_resume_sets(election->peers.engine);
}

void election_review_soon(struct election *election)
{
	if (timer_running(&election->own->tick))
		timer_start(&election->own->review, 0);
}

static void on_peers_changed(void *election)
{
	election_review_soon(election);
}

static void tick(void *context)
{
	struct election *election = context;
	bool paused = election_was_paused(election);

	election->own->ticked_at = clock_now(election->peers.clock);
	timer_start(&election->own->tick, PEER_POLL_PERIOD);
	if (paused) {
		/* Time in which we could not listen does not count as another's silence. */
		VEC_FOREACH (each, &election->peers.all)
			if ((*each)->silent_since && (*each)->info.guid == election->own->leader)
				(*each)->silent_since = election->own->ticked_at;
		election_raise(election, EVENT_PAUSED);
	}
	peers_poll(&election->peers);
	review(election);
}

static bool is_watched(void *context, const struct peer *peer)
{
	const struct election *election = context;

	return peer->info.guid == election->own->leader ||
	       peer->info.guid == election->own->successor ||
	       peer->info.guid == election->own->offerer ||
	       (peer_answers(peer) && peer->info.state == SM_DISCOVERING);
}

struct election *election_create(struct sm *sm, struct mad_engine *engine, struct clock *clock,
				 const struct event_sink *events,
				 const struct election_listener *listener, bool observe)
{
	struct election *election = NEW(struct election);

	election->peers =
		(struct peers){ sm,
				engine,
				clock,
				events,
				{ election_introduce, is_watched, on_peers_changed, election } };
	election->own = NEW(struct election_private);
	election->peers.on_own_port_too = observe;
	election->own->listener = *listener;
	election->state = observe ? ELECTION_OBSERVING : ELECTION_DISCOVERING;
	election->entered_at = election->own->ticked_at = clock_now(clock);
	timer_init(&election->own->tick, clock, tick, election);
	timer_init(&election->own->review, clock, review, election);
	timer_start(&election->own->tick, PEER_POLL_PERIOD);
	mad_engine_guard_sets(engine, may_set, election);
	if (!observe)
		mad_engine_handle(engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_SM_ATTR_SM_INFO,
				  election_receive, election);
	return election;
}

void election_configure(struct election *election, const struct election_settings *settings)
{
	election->settings = *settings;
	election_review_soon(election);
}

void election_stop(struct election *election)
{
	struct mad_engine *engine = election->peers.engine;

	timer_stop(&election->own->tick);
	timer_stop(&election->own->review);
	mad_engine_handle(engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_SM_ATTR_SM_INFO, NULL, NULL);
	mad_engine_guard_sets(engine, NULL, NULL);
	mad_cancel(engine, election);
	peers_free(&election->peers);
}

void election_destroy(struct election *election)
{
	free(election->own);
	free(election);
}

void election_observed(struct election *election)
{
	election->own->has_looked |= election->state == ELECTION_DISCOVERING;
	review(election);
}

void election_before_writing(struct election *election)
{
	peers_follow_fabric(&election->peers);
}

void election_trap(struct election *election, const uint8_t *notice, uint16_t source_lid)
{
	if (mad_get_field((void *)notice, 0, IB_NOTICE_TRAP_NUMBER_F) != UMAD_SM_LOCAL_CHANGES_TRAP)
		return;
	VEC_FOREACH (each, &election->peers.all)
		if (peer_port(*each)->lid == source_lid)
			peer_ask(*each);
}

void election_hand_over(struct election *election, const struct peer *peer, bool vouched)
{
	election->own->successor_is_vouched = vouched;
	election->own->successor = peer->info.guid;
	election->successor_was_named = true;
	election->own->successor_since = clock_now(election->peers.clock);
	election_review_soon(election);
}

void election_leave_reserve(struct election *election)
{
	election->in_reserve = false;
	election_review_soon(election);
}
