/* Finds out who is at the other end of each cable.
 *
 * A probe through a port yields a claim: "node X, by its port q". A node that was not there is
 * believed at once. A switch that is there already must agree, when probed by its own route
 * through q; otherwise an impostor with its GUID could be wired into the model. A claim that still
 * does not fit after the other side has been read again is a duplicate GUID. */
#include "sm/discovery/internal.h"

#include <inttypes.h>

enum { PROBES_UNTIL_SILENT = 2 };

void links_report(struct sm *sm, uint32_t index, bool up)
{
	const struct port *port = live_port(sm, index);

	if (sm->discovery->discovered && sm->listener.link_changed)
		sm->listener.link_changed(sm->listener.context, port, port_peer(sm->live, port),
					  up);
}

static void plug(struct sm *sm, uint32_t a, uint32_t b)
{
	uint32_t ends[] = { a, b };

	fabric_connect(sm->live, a, b);
	for (int side = 0; side < 2; side++) {
		const struct port *far = live_port(sm, ends[!side]);
		struct port_watch *watch = watch_of(sm, ends[side]);

		watch->seen_guid = port_node(sm->live, far)->guid;
		watch->seen_port = far->number;
		watch->cross_checked = false;
		sm->discovery->hooks.plugged(sm, ends[side]);
		if (watch->problem && problem_at(sm, ends[side]) >= PROBLEM_SILENT_NEIGHBOUR)
			problem_solve(sm, ends[side]);
	}
	refresh_link_rate(sm, a);
	sm->discovery->generation++;
}

static void look_again(struct sm *sm, uint32_t port)
{
	struct agent *agent = watch_of(sm, port)->agent;

	if (agent->is_switch)
		agent_need(sm, agent, NEED_SWITCH_INFO);
	if (agent->is_switch || agent == sm->discovery->root)
		port_need(sm, port, NEED_INFO | NEED_PROBE);
}

void links_drop(struct sm *sm, uint32_t port)
{
	uint32_t peer = live_port(sm, port)->peer;

	watch_of(sm, port)->seen_guid = 0;
	if (peer == NO_INDEX)
		return;

	struct agent *near = watch_of(sm, port)->agent, *far = watch_of(sm, peer)->agent;
	links_report(sm, port, false);
	fabric_disconnect(sm->live, port);
	watch_of(sm, peer)->seen_guid = 0;
	sm->discovery->generation++;
	sm->discovery->losses += near->is_switch && far->is_switch;
	if (far->via == port && !far->is_switch)
		agent_depart(sm, far);
	else if (near->via == peer && !near->is_switch)
		agent_depart(sm, near);
	else if (far->via == port || near->via == peer)
		paths_mend(sm, far->via == port ? far : near);
	if (far->present)
		look_again(sm, peer);
}

static bool sees(const struct sm *sm, uint32_t port, uint32_t other)
{
	const struct port_watch *watch = watch_of(sm, port);
	const struct port *far = live_port(sm, other);

	return watch->seen_guid == port_node(sm->live, far)->guid &&
	       watch->seen_port == far->number;
}

static void take_claim(struct sm *sm, uint32_t port, const struct identity *who, usec_t took)
{
	struct port_watch *watch = watch_of(sm, port);
	uint32_t incumbent = identity_holder(sm, who);

	watch->seen_guid = who->guid;
	watch->seen_port = who->arrival_port;
	watch->rival = incumbent;
	if (incumbent == NO_INDEX) {
		uint64_t generation = sm_generation(sm);
		struct agent *agent = identity_admit(sm, who);

		plug(sm, port, live_node(sm, agent->port)->first_port + who->arrival_port);
		note_response_time(sm, agent, took);
		agent_arrive(sm, agent, port);
		if (agent_is_out_of_sight(sm, agent))
			sm->discovery->generation = generation;
	} else if (live_port(sm, incumbent)->peer == NO_INDEX && sees(sm, port, incumbent) &&
		   sees(sm, incumbent, port)) {
		plug(sm, port, incumbent);
		links_report(sm, port, true);
		sm->discovery->routes_stale = true;
	} else if (!watch->claim_open) {
		watch->claim_open = true;
		watch_of(sm, incumbent)->claimed_by = live_node(sm, watch->agent->port)->guid;
		VEC_PUSH(&sm->discovery->links.open_claims, port);
		discovery_announce(sm, false);
	}
}

static void probe_failed(struct sm *sm, const struct transaction *transaction,
			 const struct mad_result *result, const char *how)
{
	uint32_t port = transaction->port;
	struct port_watch *watch = watch_of(sm, port);
	struct agent *behind = agent_behind(sm, port);

	/* Whether a node that we know has fallen silent is for its own agent to find. */
	if (behind && live_port(sm, port)->state == PORT_ACTIVE) {
		agent_need(sm, behind, behind->is_switch ? NEED_SWITCH_INFO : NEED_END_PORT);
		return;
	}
	if (watch->problem || agent_is_silent(sm, transaction->agent))
		return;
	watch->failures = MIN(watch->failures + 1, PROBES_UNTIL_SILENT);
	if (watch->failures < PROBES_UNTIL_SILENT ||
	    (!result->status && transaction->agent->answered_at < transaction->started)) {
		port_need(sm, port, NEED_INFO | NEED_PROBE);
		return;
	}
	problem_raise(sm, port, PROBLEM_SILENT_NEIGHBOUR, NULL, "the node behind %s %s",
		      port_label(sm->live, live_port(sm, port)).text, how);
	links_drop(sm, port);
}

static void took_probe(struct sm *sm, const struct transaction *transaction,
		       const struct mad_result *result)
{
	uint32_t port = transaction->port;
	struct port_watch *watch = watch_of(sm, port);
	struct identity who;

	watch->slow_behind = result->took >= SLOW_ANSWER;
	if (live_port(sm, port)->state == PORT_DOWN)
		return;
	if (result->outcome != MAD_ANSWERED) {
		probe_failed(sm, transaction, result,
			     result->status ? "is busy or refuses to tell its NodeInfo"
					    : "does not answer (timeout on Get NodeInfo)");
		return;
	}
	if (!identity_read(result->data, &who) || !who.arrival_port) {
		probe_failed(sm, transaction, result,
			     who.guid && who.port_guid ? "sends a NodeInfo that makes no sense"
						       : "has a GUID of zero");
		return;
	}
	/* The link may have changed since this left, and the next probe will tell. */
	if (watch->needs & NEED_PROBE)
		return;
	watch->failures = 0;
	if (live_port(sm, port)->peer != NO_INDEX) {
		if (watch->seen_guid == who.guid && watch->seen_port == who.arrival_port)
			return;
		links_drop(sm, port);
	}
	if (transaction->agent->present)
		take_claim(sm, port, &who, result->took);
}

uint64_t links_likely_peer(const struct sm *sm, uint32_t port)
{
	const struct port_watch *watch = watch_of(sm, port);

	if (watch->seen_guid)
		return watch->seen_guid;
	return watch->claimed_by ? watch->claimed_by : mad_unknown_peer(watch->agent->index);
}

void links_probe(struct sm *sm, uint32_t port)
{
	struct agent *agent = watch_of(sm, port)->agent;

	if (live_port(sm, port)->state == PORT_DOWN || !live_port(sm, port)->number)
		return;
	if (agent->hops == SMP_MAX_HOPS) {
		watch_of(sm, port)->rival = NO_INDEX;
		watch_of(sm, port)->claim_open = true;
		VEC_PUSH(&sm->discovery->links.open_claims, port);
		return;
	}
	transaction_start(sm, (struct transaction){ FOR_PROBE, agent, port, took_probe },
			  UMAD_SM_ATTR_NODE_INFO, 0, NULL);
}

static void raise_duplicate(struct sm *sm, uint32_t port, uint32_t rival)
{
	const struct agent *holder = watch_of(sm, rival)->agent;
	struct name where = { "the manager's own port" };

	if (holder->via != NO_INDEX)
		where = port_label(sm->live, live_port(sm, holder->via));
	problem_raise(sm, port, PROBLEM_DUPLICATE, NULL,
		      "duplicate GUID: the node behind %s claims to be %s, which is at %s",
		      port_label(sm->live, live_port(sm, port)).text,
		      node_label(sm->live, live_node(sm, holder->port)).text, where.text);
}

/* Of two adapters with one GUID, the one that carries traffic stays. */
static bool should_displace(const struct sm *sm, uint32_t port, const struct agent *holder)
{
	return !holder->is_switch && holder->via != NO_INDEX &&
	       live_port(sm, port)->state == PORT_ACTIVE &&
	       live_port(sm, holder->via)->state != PORT_ACTIVE;
}

/* A late agent is not waited for, but a claim that concerns it is. */
static bool is_still_read(const struct sm *sm, const struct agent *agent)
{
	return (agent->late || agent->slow_answers) && agent->needs & NEED_PORTS &&
	       !agent_is_silent(sm, agent);
}

static void settle_rivalry(struct sm *sm, uint32_t port, uint32_t rival)
{
	struct port_watch *watch = watch_of(sm, port);
	struct agent *holder = watch_of(sm, rival)->agent;

	if (should_displace(sm, port, holder)) {
		uint32_t displaced = holder->via;

		raise_duplicate(sm, displaced, rival);
		links_drop(sm, displaced);
	}
	if (!holder->present) {
		port_need(sm, port, NEED_PROBE);
	} else if (is_still_read(sm, holder) || is_still_read(sm, watch->agent) ||
		   (holder->via != NO_INDEX &&
		    is_still_read(sm, watch_of(sm, holder->via)->agent))) {
		watch->claim_open = true;
		VEC_PUSH(&sm->discovery->links.open_claims, port);
	} else if (!watch->cross_checked) {
		watch->cross_checked = true;
		look_again(sm, holder->is_switch || holder == sm->discovery->root ? rival
										  : holder->via);
		look_again(sm, port);
	} else if (agent_is_silent(sm, holder) || watch_of(sm, rival)->problem) {
		watch->cross_checked =
			false; /* it cannot confirm the link now, and will when it can */
	} else {
		raise_duplicate(sm, port, rival);
	}
}

static void settle_claim(struct sm *sm, uint32_t port)
{
	struct port_watch *watch = watch_of(sm, port);
	bool open = watch->claim_open && live_port(sm, port)->peer == NO_INDEX &&
		    live_port(sm, port)->state != PORT_DOWN;

	watch->claim_open = false;
	if (!open)
		return;
	if (watch->rival != NO_INDEX)
		settle_rivalry(sm, port, watch->rival);
	else if (watch->agent->hops < SMP_MAX_HOPS)
		port_need(sm, port, NEED_PROBE);
	else
		problem_raise(sm, port, PROBLEM_TOO_FAR, NULL,
			      "what is behind %s is more than %d hops from the manager",
			      port_label(sm->live, live_port(sm, port)).text, SMP_MAX_HOPS);
}

void links_settle_claims(struct sm *sm)
{
	index_vec claims = sm->discovery->links.open_claims;

	sm->discovery->links.open_claims = (index_vec){ 0 };
	VEC_FOREACH (port, &claims)
		settle_claim(sm, *port);
	VEC_FREE(&claims);
}
