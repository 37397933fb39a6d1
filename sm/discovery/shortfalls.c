/* Agents that stay in the plan and are written to, but answer slowly or refuse a MulticastFDBTop.
 */
#include "sm/discovery/internal.h"

#include <stdio.h>

#define NAMED_AT_MOST_EVERY (600 * SECONDS)
#define FIRST_PAUSE (2 * SECONDS)

/* Most switches advertise this RespTimeValue, so a node that has not told its own gets as long. */
enum { USUAL_RESPONSE_TIME = 19, MOST_DOUBLINGS = 4 };

void announce_shortfall(void *context, const struct sm_problem *problem)
{
	const struct sm *sm = context;

	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_WARNING, problem->kind, problem->node_guid,
				   problem->port },
		   "%s", problem->text);
}

static struct sm_problem problem_of(const struct sm *sm, const struct agent *agent,
				    const char *kind)
{
	return (struct sm_problem){ kind, live_node(sm, agent->port)->guid,
				    live_port(sm, agent->port)->number };
}

static void tell_slowness(const struct sm *sm, const struct agent *agent, sm_problem_fn *visit,
			  void *context)
{
	struct sm_problem problem = problem_of(sm, agent, "slow");

	problem.is_warning = true;
	snprintf(problem.text, sizeof(problem.text), "%s is slow: it takes %d ms to answer",
		 agent_label(sm, agent).text, (int)(agent->response_time / MILLISECONDS));
	visit(context, &problem);
}

void note_response_time(struct sm *sm, struct agent *agent, usec_t took)
{
	usec_t now = clock_now(sm->clock);

	agent->response_time = took < SLOW_ANSWER ? 0 : took;
	agent->slow_answers =
		took < SLOW_ANSWER ? 0 : MIN(agent->slow_answers + 1, ANSWERS_UNTIL_SLOW);
	if (!agent_is_slow(agent) ||
	    (agent->named_slow_at && now - agent->named_slow_at < NAMED_AT_MOST_EVERY))
		return;
	agent->named_slow_at = now;
	tell_slowness(sm, agent, announce_shortfall, sm);
}

static bool is_being_read_slowly(const struct sm *sm, const struct agent *agent)
{
	return agent->slow_answers && !agent->complete && !agent_is_unresponsive(sm, agent);
}

bool agent_is_out_of_sight(const struct sm *sm, const struct agent *agent)
{
	const struct agent *parent =
		agent->is_switch || agent->via == NO_INDEX ? NULL : watch_of(sm, agent->via)->agent;

	return is_being_read_slowly(sm, agent) || (parent && is_being_read_slowly(sm, parent));
}

void allow_response_time(const struct sm *sm, const struct agent *agent,
			 struct mad_request *request)
{
	const struct port *port = agent ? live_port(sm, agent->port) : NULL;

	request->delay += agent ? agent->response_time : 0;
	if (request->timeout)
		return;
	request->response_time = port && port->capabilities ? port_info_response_time(port->info)
							    : response_time_of(USUAL_RESPONSE_TIME);
}

static bool lacks_multicast_top(const struct sm *sm, const struct agent *agent)
{
	return sm->discovery->absorb.multicast_top && !agent->multicast_top.ignored &&
	       (live_port(sm, agent->port)->capabilities & CAP_MULTICAST_FDB_TOP) &&
	       switch_field(live_switch(sm, agent->port)->info, IB_SW_MCAST_FDB_TOP_F) !=
		       sm->discovery->absorb.multicast_top;
}

bool multicast_top_is_due(const struct sm *sm, const struct agent *agent)
{
	return lacks_multicast_top(sm, agent) &&
	       clock_now(sm->clock) >= agent->multicast_top.next_try_at;
}

static void tell_refusal(const struct sm *sm, const struct agent *agent, sm_problem_fn *visit,
			 void *context)
{
	struct sm_problem problem = problem_of(sm, agent, "refuses");

	snprintf(problem.text, sizeof(problem.text),
		 "%s refuses its MulticastFDBTop, so it may drop the traffic of new groups",
		 agent_label(sm, agent).text);
	visit(context, &problem);
}

/* The sweep reads SwitchInfo, and so brings the next try. */
void note_multicast_top(struct sm *sm, struct agent *agent, const struct mad_result *set)
{
	typeof(agent->multicast_top) *own = &agent->multicast_top;
	unsigned sent = switch_field(set->sent, IB_SW_MCAST_FDB_TOP_F),
		 shown = switch_field(set->data, IB_SW_MCAST_FDB_TOP_F);

	if (sent == switch_field(live_switch(sm, agent->port)->info, IB_SW_MCAST_FDB_TOP_F))
		return;
	/* A top of 0 limits nothing. */
	if (set->outcome == MAD_ANSWERED && (shown == sent || !shown)) {
		*own = (typeof(*own)){ .ignored = shown != sent };
		return;
	}
	if (!own->refusals)
		tell_refusal(sm, agent, announce_shortfall, sm);
	own->next_try_at = clock_now(sm->clock) + (FIRST_PAUSE << own->refusals);
	own->refusals = MIN(own->refusals + 1, MOST_DOUBLINGS);
}

void discovery_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	VEC_FOREACH (each, &sm->discovery->agents) {
		const struct agent *agent = *each;

		if (agent_is_slow(agent) && !agent_is_silent(sm, agent))
			tell_slowness(sm, agent, visit, context);
		if (agent->multicast_top.refusals && lacks_multicast_top(sm, agent))
			tell_refusal(sm, agent, visit, context);
	}
	traps_each_flood(sm, visit, context);
}
