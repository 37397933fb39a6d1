/* Sends SMPs for agents, keeps count of what is on its way, and decides when silence is a fault. */
#include "sm/discovery/internal.h"

/* One lost transaction is bad luck on a lossy link. */
enum { FAILURES_UNTIL_UNRESPONSIVE = 2 };

/* The engine holds back what the node's own window has no room for. */
enum { SMPS_PER_AGENT = 4 };

struct agent *agent_create(struct sm *sm, uint32_t end_port)
{
	struct agent *agent = NEW(struct agent);

	agent->index = sm->discovery->agents.count;
	agent->port = end_port;
	agent->is_switch = live_node(sm, agent->port)->type == NODE_SWITCH;
	agent->last_port = end_port + (agent->is_switch ? live_node(sm, end_port)->port_count : 0);
	agent->via = NO_INDEX;
	VEC_PUSH(&sm->discovery->agents, agent);
	for (uint32_t port = end_port; port <= agent->last_port; port++)
		watch_of(sm, port)->agent = agent;
	return agent;
}

void discovery_await(struct sm *sm, bool *counted, bool counts)
{
	sm->discovery->observing += counts - *counted;
	if (*counted && !sm->discovery->observing)
		discovery_announce(sm, false);
	*counted = counts;
}

static bool has_room(const struct agent *agent)
{
	/* While it is being discovered, probes from its neighbours reach it unannounced. */
	return !agent->exclusive &&
	       agent->reads + agent->writes < (agent->complete ? SMPS_PER_AGENT : 1);
}

/* Reading all of a slow switch can take a minute. Nothing waits for that, unless
 * traffic flows there. */
static bool is_awaited(const struct sm *sm, const struct agent *agent)
{
	if (agent->round != ROUND_THOROUGH)
		return agent->round == ROUND_AWAITED;
	if (agent->complete)
		return !agent_is_slow(agent);
	return !agent->slow_answers || agent->via == NO_INDEX ||
	       live_port(sm, agent->via)->state == PORT_ACTIVE;
}

static void read_on(struct sm *sm, struct agent *agent)
{
	bool answers = agent->present && !agent_is_silent(sm, agent);

	while (answers && has_room(agent) && read_next(sm, agent))
		continue;
	/* What a late agent has shown is news, though nobody has waited for it. */
	if (agent->round != ROUND_NONE && !agent->counted && !agent_is_reading(agent))
		discovery_announce(sm, false);
	if (!agent_is_reading(agent))
		agent->round = ROUND_NONE;
	else if (agent->round != ROUND_THOROUGH)
		agent->round = agent->late ? ROUND_UNAWAITED : ROUND_AWAITED;
	discovery_await(sm, &agent->counted, answers && is_awaited(sm, agent));
	if (answers && !agent_is_reading(agent) && !agent->complete) {
		agent->complete = true;
		sm->discovery->generation++;
		if (agent->via != NO_INDEX)
			links_report(sm, agent->via, true);
	}
}

static void agent_pump(struct sm *sm, struct agent *agent)
{
	read_on(sm, agent);
	sm->discovery->hooks.turn(sm, agent->port);
	if (agent->next_needs && !agent_is_reading(agent)) {
		agent->needs = agent->next_needs;
		agent->next_needs = 0;
		read_on(sm, agent);
	}
}

void agent_need(struct sm *sm, struct agent *agent, unsigned needs)
{
	if (!agent->present)
		return;
	if (!agent->is_switch)
		needs &= ~(NEED_SWITCH_INFO | NEED_SWITCH_WRITE);
	agent->needs |= needs;
	agent_pump(sm, agent);
}

void agent_prompt(struct sm *sm, struct agent *agent, unsigned needs)
{
	if (agent_is_reading(agent))
		agent->next_needs |= agent->is_switch ? needs : needs & ~NEED_SWITCH_INFO;
	else
		agent_need(sm, agent, needs);
}

void port_need(struct sm *sm, uint32_t port, unsigned needs)
{
	struct agent *agent = watch_of(sm, port)->agent;
	bool is_end = port == agent->port;

	if (!agent->present)
		return;
	watch_of(sm, port)->needs |= is_end ? needs & NEED_PROBE : needs;
	agent_need(sm, agent, NEED_PORTS | (is_end && (needs & NEED_INFO) ? NEED_END_PORT : 0));
}

void agent_refresh(struct sm *sm, struct agent *agent)
{
	if (!agent->present)
		return;
	for (uint32_t port = agent->port + 1; port <= agent->last_port; port++)
		watch_of(sm, port)->needs |= NEED_INFO | NEED_PROBE;
	if (agent == sm->discovery->root && !agent->is_switch)
		watch_of(sm, agent->port)->needs |= NEED_PROBE;
	agent->round = ROUND_THOROUGH;
	agent_need(sm, agent,
		   NEED_SWITCH_INFO | NEED_END_PORT | NEED_DESCRIPTION | NEED_PKEYS | NEED_PORTS);
}

void agent_forget_settings(struct sm *sm, struct agent *agent)
{
	live_node(sm, agent->port)->epoch = agent->epoch = ++sm->discovery->agent.epoch;
	for (uint32_t port = agent->port; port <= agent->last_port; port++) {
		live_port(sm, port)->qos = 0;
		if (port != agent->port)
			live_port(sm, port)->pkeys = 0;
	}
	agent->multicast_top = (typeof(agent->multicast_top)){ 0 };
	sm->discovery->generation++;
	sm->discovery->hooks.reset(sm, agent->port);
}

void agent_arrive(struct sm *sm, struct agent *agent, uint32_t via)
{
	agent->present = true;
	agent->via = via;
	agent->hops = via == NO_INDEX ? 0 : watch_of(sm, via)->agent->hops + 1;
	agent->found_at = agent->answered_at = clock_now(sm->clock);
	agent_forget_settings(sm, agent);
	agent_refresh(sm, agent);
}

/* As a rule. A node that is swapped unnoticed may go only after its successor was found. */
#define LOSS_NOTICED_WITHIN (30 * SECONDS)

void agent_depart(struct sm *sm, struct agent *agent)
{
	discovery_await(sm, &agent->counted, false);
	for (uint32_t port = agent->port; port <= agent->last_port; port++) {
		discovery_await(sm, &watch_of(sm, port)->probe_counted, false);
		problem_drop(sm, port);
		fabric_disconnect(sm->live, port);
		live_port(sm, port)->state = PORT_DOWN;
		*watch_of(sm, port) = (struct port_watch){ .agent = agent };
	}
	*agent = (struct agent){
		.index = agent->index,
		.port = agent->port,
		.last_port = agent->last_port,
		.is_switch = agent->is_switch,
		.via = NO_INDEX,
		.serial = agent->serial + 1,
		.m_key = agent->m_key,
		.drops_m_key = agent->drops_m_key,
		.last_seen_at = MAX(agent->answered_at, clock_now(sm->clock) - LOSS_NOTICED_WITHIN),
	};
	sm->discovery->generation++;
	sm->discovery->losses += agent->is_switch;
	sm->discovery->hooks.reset(sm, agent->port);
}

unsigned condition_of(const struct sm *sm, uint32_t port)
{
	const struct port_watch *watch = watch_of(sm, port);
	const struct agent *agent = watch->agent;

	if (!agent || !agent->present)
		return 0;
	return AGENT_PRESENT | agent->complete * AGENT_COMPLETE | agent->late * AGENT_LATE |
	       agent_is_unresponsive(sm, agent) * AGENT_UNRESPONSIVE |
	       agent_is_silent(sm, agent) * AGENT_SILENT | !!agent->writes * AGENT_WRITING |
	       (!agent_is_reading(agent) && has_room(agent)) * AGENT_WRITABLE |
	       watch->busy * PORT_BUSY | !!watch->problem * PORT_FAULTY;
}

bool carries_traffic(const struct sm *sm, uint32_t end_port)
{
	const struct agent *agent = watch_of(sm, end_port)->agent;

	for (uint32_t port = end_port + agent->is_switch; port <= agent->last_port; port++)
		if (live_port(sm, port)->state == PORT_ACTIVE)
			return lid_is_unicast(live_port(sm, end_port)->lid);
	return false;
}

static void count_outcome(struct sm *sm, const struct transaction *transaction,
			  const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	bool is_set = result->method == UMAD_METHOD_SET;
	const char *how = result->status ? "it stays busy on" : "timeout on";

	agent->late = result->late;
	if (result->mad) {
		agent->answered_at = clock_now(sm->clock);
		agent->get_failures = 0;
	}
	if (result->mad && !transaction->takes_long)
		note_response_time(sm, agent, result->took);
	if (is_set && result->outcome == MAD_ANSWERED)
		agent->set_failures = 0;
	if (result->mad || transaction->purpose == FOR_CHECK ||
	    (is_set && result->outcome == MAD_UNREACHABLE) ||
	    !path_is_proven(sm, agent, transaction->started))
		return;
	if (!is_set && ++agent->get_failures >= FAILURES_UNTIL_UNRESPONSIVE)
		problem_raise(sm, agent->port, PROBLEM_SILENT, NULL,
			      "%s does not answer (%s Get %s)", agent_label(sm, agent).text, how,
			      smp_attribute_name(result->attribute));
	if (is_set && ++agent->set_failures >= FAILURES_UNTIL_UNRESPONSIVE &&
	    !agent_is_unresponsive(sm, agent))
		give_up_writing(sm, agent->port, result, "%s does not answer Sets (%s %s)%s",
				agent_label(sm, agent).text, how,
				smp_attribute_name(result->attribute),
				result->status ? "" : "; it may have another M_Key");
}

/* Counts a transaction as on its way, or with -1 as ended. */
static void count_transaction(struct sm *sm, const struct transaction *transaction, int change)
{
	struct agent *agent = transaction->agent;
	struct port_watch *watch =
		transaction->port == NO_INDEX ? NULL : watch_of(sm, transaction->port);

	agent->reads += transaction->purpose == FOR_ROUND ? change : 0;
	agent->writes += transaction->purpose == FOR_SET ? change : 0;
	agent->exclusive &= agent->reads + agent->writes > 0;
	if (watch && transaction->purpose == FOR_PROBE) {
		watch->probing = change > 0;
		agent->needs |= change < 0 && watch->needs ? NEED_PORTS : 0;
		/* Trying a known problem again holds up no plan. */
		discovery_await(sm, &watch->probe_counted,
				change > 0 && !watch->problem &&
					!(watch->slow_behind &&
					  live_port(sm, transaction->port)->state != PORT_ACTIVE));
	} else if (watch && transaction->purpose != FOR_CHECK) {
		watch->busy = change > 0;
	}
}

static void take_outcome(struct sm *sm, const struct transaction *transaction,
			 const struct mad_result *result)
{
	if (transaction->serial == transaction->agent->serial && transaction->purpose != FOR_PROBE)
		count_outcome(sm, transaction, result);
	if (transaction->serial == transaction->agent->serial && transaction->done)
		transaction->done(transaction->context, result);
	if (transaction->serial == transaction->agent->serial && transaction->handle)
		transaction->handle(sm, transaction, result);
	if (transaction->serial != transaction->agent->serial)
		return;
	/* The agent has stayed as it was until the callbacks had had their say. */
	count_transaction(sm, transaction, -1);
	sm->discovery->hooks.ended(sm, result);
	agent_pump(sm, transaction->agent);
}

static void transaction_ended(void *context, const struct mad_result *answer)
{
	struct sm *sm = context;
	struct transaction transaction = sm->discovery->agent.transactions.items[answer->tag];
	struct mad_result result = *answer;
	uint64_t generation = sm_generation(sm), losses = sm->discovery->losses;

	VEC_PUSH(&sm->discovery->agent.free, answer->tag);
	result.tag = transaction.tag;
	take_outcome(sm, &transaction, &result);
	if (agent_is_out_of_sight(sm, transaction.agent)) {
		sm->discovery->generation = generation;
		sm->discovery->losses = losses;
	}
}

static void transaction_late(void *context, uint64_t tag)
{
	struct sm *sm = context;
	const struct transaction *transaction = &sm->discovery->agent.transactions.items[tag];

	if (transaction->serial != transaction->agent->serial || transaction->agent->late)
		return;
	transaction->agent->late = true;
	agent_pump(sm, transaction->agent);
}

static void submit(struct sm *sm, struct transaction *transaction, struct mad_request *request)
{
	typeof(sm->discovery->agent) *own = &sm->discovery->agent;
	bool probes = transaction->purpose == FOR_PROBE;

	transaction->serial = transaction->agent->serial;
	transaction->started = clock_now(sm->clock);
	transaction->takes_long = request->delay;
	count_transaction(sm, transaction, 1);
	request->tag =
		own->free.count ? own->free.items[--own->free.count] : own->transactions.count++;
	VEC_RESERVE(&own->transactions, own->transactions.count);
	own->transactions.items[request->tag] = *transaction;
	request->done = transaction_ended;
	request->late = probes ? NULL : transaction_late;
	request->context = sm;
	request->peer = probes ? links_likely_peer(sm, transaction->port)
			       : live_node(sm, transaction->agent->port)->guid;
	/* A Set for a node that has restarted since could undo what the next plan writes. */
	request->destination = request->data ? (uint64_t)transaction->agent->epoch << 32 : 0;
	path_submit(sm, transaction->agent, probes ? live_port(sm, transaction->port)->number : 0,
		    request);
}

void transaction_start(struct sm *sm, struct transaction transaction, uint16_t attribute,
		       uint32_t modifier, const uint8_t *data)
{
	bool waits = transaction.purpose == FOR_CHECK;
	/* Its answer may be lost with the link, and each further attempt would restart that again.
	 */
	bool restarts_link = data && attribute == UMAD_SM_ATTR_PORT_INFO &&
			     port_info_get(data, FIELD_STATE) == PORT_DOWN;

	submit(sm, &transaction,
	       &(struct mad_request){
		       .method = data ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		       .attribute = attribute,
		       .modifier = modifier,
		       .data = data,
		       .data_length = data ? SMP_DATA_BYTES : 0,
		       .attempts = restarts_link,
		       .priority = waits ? MAD_PRIORITY_BACKGROUND : MAD_PRIORITY_NORMAL,
	       });
}

void discovery_submit(struct sm *sm, uint32_t end_port, const struct mad_request *request)
{
	struct mad_request copy = *request;

	submit(sm,
	       &(struct transaction){ request->priority == MAD_PRIORITY_BACKGROUND ? FOR_CHECK
										   : FOR_TABLE,
				      watch_of(sm, end_port)->agent, NO_INDEX, NULL, request->done,
				      request->context, request->tag },
	       &copy);
}
