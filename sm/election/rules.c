/* From what is known of the peers to the election's next event. */
#include "sm/election/internal.h"

/* A better standby that has not noticed the master's end by then is passed over. It may poll as
 * slowly as OpenSM, and gets the role handed over soon after. */
#define BETTER_STANDBY_TIMEOUT (2500 * MILLISECONDS)
/* For a successor's copy of the records: before the master stops managing, and after. */
#define FIRST_COPY_TIMEOUT (20 * SECONDS)
#define LAST_COPY_TIMEOUT (2 * SECONDS)
/* For a stranger that is master too to give way, while nothing is written. */
#define STRANGER_TIMEOUT (3 * SECONDS)

static usec_t since(const struct election *election, usec_t time)
{
	return clock_now(election->peers.clock) - time;
}

/* Some managers show their key only to those whom they know, and 0 to others. */
bool election_key_differs(const struct election *election, const struct peer *peer)
{
	return peer->heard && peer->info.key != election->settings.sm_key &&
	       (peer->info.key || peer->info.is_ibfm);
}

bool election_trusts(const struct election *election, const struct peer *peer)
{
	return peer_answers(peer) && peer->info.is_ibfm && !election_key_differs(election, peer);
}

static bool needs_our_state(const struct election *election, const struct peer *peer)
{
	const struct election_listener *listener = &election->own->listener;

	return listener->isolates(listener->context) && !listener->allows(listener->context, peer);
}

/* An ibfm with our SM_Key reads our state before it writes. */
bool election_bars(const struct election *election, const struct peer *peer)
{
	return (!peer->info.is_ibfm || election_key_differs(election, peer)) &&
	       needs_our_state(election, peer);
}

/* Of two that both isolate tenants, one has to give way all the same. */
static bool is_resisted(const struct election *election, const struct peer *peer)
{
	return election->own->holds_role && !peer->info.isolates && election_bars(election, peer);
}

static bool has_higher_priority(const struct election *election, const struct peer *peer)
{
	return peer->info.priority > election->settings.priority;
}

static bool outranks_us(const struct election *election, const struct peer *peer)
{
	struct manager_info own = election_own_info(election);

	return election->in_reserve || manager_outranks(&peer->info, &own);
}

static bool port_names_us(const struct election *election)
{
	const struct port *port = election_own_port(election);

	return port && port->lid && election_named_lid(election) == port->lid;
}

/* An adapter without a link has no subnet to be master of. */
static bool is_cut_off(const struct election *election)
{
	const struct port *port = election_own_port(election);

	return !port || (port->number && port->state == PORT_DOWN);
}

/* A stranger with another SM_Key ignores us, so the only way not to fight it is to stand by. Where
 * an M_Key has kept it from taking our port, it cannot write, and need not be heeded. */
static bool is_locked_out(const struct election *election, const struct peer *peer)
{
	return election_key_differs(election, peer) && election_port_has_m_key(election) &&
	       port_names_us(election);
}

/* One that has never answered is believed if our port names it. */
static bool claims_mastership(const struct election *election, const struct peer *peer)
{
	if (!peer->heard)
		return peer->silent_since && peer_lid(peer) &&
		       peer_lid(peer) == election_named_lid(election);
	if (peer->info.state != SM_MASTER || is_locked_out(election, peer))
		return false;
	return !is_resisted(election, peer) ||
	       (!peer->overruled && election->state != ELECTION_DISCOVERING &&
		election->state != ELECTION_CONFIRMING);
}

static const struct peer *better_of(const struct peer *a, const struct peer *b)
{
	if (a && peer_answers(a) != peer_answers(b))
		return peer_answers(a) ? a : b;
	return a && manager_outranks(&a->info, &b->info) ? a : b;
}

const struct peer *election_master(const struct election *election)
{
	const struct peer *best = NULL;

	VEC_FOREACH (each, &election->peers.all)
		if (claims_mastership(election, *each))
			best = better_of(best, *each);
	return best;
}

static const struct peer *answering_master(const struct election *election)
{
	const struct peer *master = election_master(election);

	return master && peer_answers(master) ? master : NULL;
}

static bool is_about_to_lead(const struct election *election, const struct peer *peer)
{
	usec_t waited = since(election, election->own->leaderless_since);

	if (!peer_answers(peer) || !outranks_us(election, peer) ||
	    election_key_differs(election, peer) || election_bars(election, peer))
		return false;
	return (peer->info.state == SM_DISCOVERING && waited < election->settings.grace) ||
	       (peer->info.state == SM_STANDBY && waited < BETTER_STANDBY_TIMEOUT);
}

static const struct peer *find_leader(struct election *election)
{
	const struct peer *master = election_master(election), *best = NULL;

	if (master && (!master->silent_since ||
		       since(election, master->silent_since) < election->settings.grace)) {
		election->own->leaderless_since = 0;
		return master;
	}
	if (!election->own->leaderless_since)
		election->own->leaderless_since = clock_now(election->peers.clock);
	VEC_FOREACH (each, &election->peers.all)
		if (is_about_to_lead(election, *each))
			best = better_of(best, *each);
	return best;
}

static const struct peer *follow(struct election *election, const struct peer *leader)
{
	election->own->leader = leader ? leader->info.guid : 0;
	return leader;
}

/* OpenSM stands by once it has offered the role, even if that was declined. */
static bool offerer_is_idle(struct election *election)
{
	const struct peer *offerer = peers_find(&election->peers, election->own->offerer);

	return offerer && !election_master(election) && election_can_succeed(election, offerer) &&
	       follow(election, offerer);
}

static enum election_event assess_discovering(struct election *election)
{
	election->own->has_looked &= !is_cut_off(election);
	if (!election->own->has_looked || !peers_all_checked(&election->peers))
		return EVENT_NONE;
	if (offerer_is_idle(election))
		return EVENT_OFFERER_IDLE;
	return follow(election, find_leader(election)) ? EVENT_LEADER_FOUND : EVENT_NO_LEADER;
}

static enum election_event assess_standby(struct election *election)
{
	if (offerer_is_idle(election))
		return EVENT_OFFERER_IDLE;

	const struct peer *leader = follow(election, find_leader(election));
	if (!leader || is_cut_off(election))
		return EVENT_NO_LEADER;
	if (leader == answering_master(election) && !election->in_reserve &&
	    leader->info.priority < election->settings.priority &&
	    !election_key_differs(election, leader))
		election_nudge(election, leader);
	return EVENT_NONE;
}

bool election_can_succeed(const struct election *election, const struct peer *peer)
{
	return peer_answers(peer) && !election_key_differs(election, peer) &&
	       (peer->info.state == SM_STANDBY || peer->info.in_reserve);
}

static const struct peer *find_successor(struct election *election)
{
	const struct peer *best = peers_find(&election->peers, election->own->successor);
	usec_t now = clock_now(election->peers.clock);

	if (best && election->successor_was_named && election_can_succeed(election, best))
		return best;
	best = NULL;
	VEC_FOREACH (each, &election->peers.all)
		if (election_can_succeed(election, *each) && !(*each)->info.in_reserve &&
		    has_higher_priority(election, *each) && !election_bars(election, *each) &&
		    now >= (*each)->handover_barred_until)
			best = better_of(best, *each);
	if (best && best->info.guid != election->own->successor)
		election->own->successor_since = now;
	election->own->successor = best ? best->info.guid : 0;
	election->successor_was_named = false;
	return best;
}

static bool has_caught_up(const struct election *election, const struct peer *peer)
{
	return election->own->listener.has_caught_up(election->own->listener.context, peer);
}

static bool may_lack_state(const struct election *election, const struct peer *successor)
{
	return (election->successor_was_named && election->own->successor_is_vouched) ||
	       !needs_our_state(election, successor);
}

bool election_withholds_role(const struct election *election, const struct peer *peer)
{
	return election->state == ELECTION_MASTER && peer->info.guid == election->own->successor &&
	       since(election, election->own->successor_since) >= FIRST_COPY_TIMEOUT &&
	       !may_lack_state(election, peer);
}

static enum election_event assess_stranger(struct election *election, const struct peer *rival)
{
	election_nudge(election, rival);
	return election->state == ELECTION_CONTESTED &&
			       since(election, election->entered_at) >= STRANGER_TIMEOUT
		       ? EVENT_RIVAL_STAYS
		       : EVENT_LESSER_MASTER;
}

static enum election_event assess_rival(struct election *election, const struct peer *rival)
{
	if (is_resisted(election, rival))
		return assess_stranger(election, rival);
	/* It resists us. */
	if (rival->info.isolates && election_key_differs(election, rival) &&
	    !election_own_info(election).isolates)
		return EVENT_LEADER_FOUND;
	if (outranks_us(election, rival))
		return EVENT_BETTER_MASTER;
	if (election_key_differs(election, rival) && !rival->info.is_ibfm)
		return EVENT_LEADER_FOUND;
	election_nudge(election, rival);
	/* One that never gives way is left to manage, rather than fought. */
	return election->state == ELECTION_CONTESTED &&
			       since(election, election->entered_at) >= election->settings.grace
		       ? EVENT_LEADER_FOUND
		       : EVENT_LESSER_MASTER;
}

static enum election_event assess_successor(struct election *election)
{
	const struct peer *successor = find_successor(election);

	if (!successor)
		return EVENT_NONE;
	if (has_caught_up(election, successor))
		return EVENT_SUCCESSOR_READY;
	if (since(election, election->own->successor_since) < FIRST_COPY_TIMEOUT)
		return EVENT_NONE;
	if (may_lack_state(election, successor))
		return EVENT_SUCCESSOR_READY;
	election->successor_was_named = false; /* a command for it has failed */
	return EVENT_NONE;
}

static enum election_event assess_master(struct election *election)
{
	const struct peer *rival = follow(election, answering_master(election));

	election->own->leaderless_since = 0;
	if (rival)
		return assess_rival(election, rival);
	if (election->state == ELECTION_CONTESTED || is_cut_off(election))
		return EVENT_IN_DOUBT;
	if (election->own->port_named_us && !port_names_us(election) &&
	    election_named_lid(election))
		return EVENT_IN_DOUBT;
	election->own->port_named_us = port_names_us(election);
	return assess_successor(election);
}

/* Whoever took over has been managing since, so it keeps the role until it hands it back. */
static enum election_event assess_confirming(struct election *election)
{
	if (follow(election, answering_master(election)))
		return EVENT_LEADER_FOUND;
	return election->own->has_looked && peers_all_checked(&election->peers) ? EVENT_CONFIRMED
										: EVENT_NONE;
}

static enum election_event assess_handing_over(struct election *election)
{
	const struct peer *successor = peers_find(&election->peers, election->own->successor);

	if (!successor || !election_can_succeed(election, successor))
		return EVENT_IN_DOUBT;
	if (has_caught_up(election, successor))
		return EVENT_SUCCESSOR_READY;
	if (since(election, election->entered_at) < LAST_COPY_TIMEOUT)
		return EVENT_NONE;
	return may_lack_state(election, successor) ? EVENT_SUCCESSOR_READY : EVENT_SUCCESSOR_BEHIND;
}

enum election_event election_assess(struct election *election)
{
	switch (election->state) {
	case ELECTION_DISCOVERING:
		return assess_discovering(election);
	case ELECTION_STANDBY:
		return assess_standby(election);
	case ELECTION_MASTER:
	case ELECTION_CONTESTED:
		return assess_master(election);
	case ELECTION_CONFIRMING:
		return assess_confirming(election);
	case ELECTION_HANDING_OVER:
		return assess_handing_over(election);
	case ELECTION_NOT_ACTIVE:
	case ELECTION_OBSERVING:
		follow(election, election_master(election));
		break;
	}
	return EVENT_NONE;
}
