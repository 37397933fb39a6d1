/* Nodes and ports that are left out. Each is named once, and tried again with growing pauses, in a
 * way that holds up no plan and changes nothing while it still fails. */
#include "sm/discovery/internal.h"

#include <infiniband/umad_str.h>
#include <stdio.h>

#define FIRST_BACKOFF (1 * SECONDS)

struct problem {
	struct sm_problem report;
	struct sm *sm;
	enum problem_type type;
	uint32_t port;
	struct {
		uint16_t attribute; /* 0 unless the problem is about writing */
		uint32_t modifier;
		uint8_t data[SMP_DATA_BYTES];
	} failed_set;
	usec_t backoff;
	struct timer retry;
};

static const char *const problem_kinds[] = {
	[PROBLEM_SILENT] = "silent",
	[PROBLEM_UNWRITABLE] = "unwritable",
	[PROBLEM_FOREIGN_KEY] = "foreign-m-key",
	[PROBLEM_PORT_REFUSES] = "refuses",
	[PROBLEM_SILENT_NEIGHBOUR] = "silent",
	[PROBLEM_DUPLICATE] = "duplicate-guid",
	[PROBLEM_TOO_FAR] = "too-far",
};

const char *smp_attribute_name(uint16_t attribute)
{
	return umad_attribute_str(UMAD_CLASS_SUBN_DIRECTED_ROUTE, htobe16(attribute));
}

struct name agent_label(const struct sm *sm, const struct agent *agent)
{
	return agent->is_switch ? node_label(sm->live, live_node(sm, agent->port))
				: port_label(sm->live, live_port(sm, agent->port));
}

enum problem_type problem_at(const struct sm *sm, uint32_t port)
{
	return watch_of(sm, port)->problem ? watch_of(sm, port)->problem->type : NO_PROBLEM;
}

void note_once(struct sm *sm, unsigned note, uint32_t port, const char *verb, const char *what)
{
	const struct port *place = live_port(sm, port);

	if (sm->discovery->problems.noted >> note & 1)
		return;
	sm->discovery->problems.noted |= 1u << note;
	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_INFO, "setting-not-kept",
				   port_node(sm->live, place)->guid, place->number },
		   "%s does not %s %s; left as it is, here and on any other such port",
		   port_label(sm->live, place).text, verb, what);
}

static void took_retry(struct sm *sm, const struct transaction *transaction,
		       const struct mad_result *result)
{
	const struct problem *problem = watch_of(sm, transaction->port)->problem;

	/* A Set that arrives after another has solved the problem may have changed something. */
	if (!problem && result->method == UMAD_METHOD_SET)
		agent_refresh(sm, transaction->agent);
	if (!problem || result->outcome != MAD_ANSWERED ||
	    (problem->type == PROBLEM_SILENT) != (result->method == UMAD_METHOD_GET))
		return;
	problem_solve(sm, transaction->port);
	agent_refresh(sm, transaction->agent);
}

static struct transaction check_of(const struct problem *problem, transaction_fn *handle)
{
	return (struct transaction){ FOR_CHECK, watch_of(problem->sm, problem->port)->agent,
				     problem->port, handle };
}

/* The plan that failed may be out of date, so a table gets back what it holds now. A PortInfo
 * cannot be echoed while it has no LID, so it gets what it was refused, short of Active. */
static void took_current_value(struct sm *sm, const struct transaction *transaction,
			       const struct mad_result *result)
{
	const struct problem *problem = watch_of(sm, transaction->port)->problem;

	if (!problem || result->outcome != MAD_ANSWERED ||
	    problem->failed_set.attribute != result->attribute)
		return;

	uint8_t data[SMP_DATA_BYTES];
	bool is_port_info = result->attribute == UMAD_SM_ATTR_PORT_INFO;

	memcpy(data, is_port_info ? problem->failed_set.data : result->data, sizeof(data));
	if (is_port_info && (port_info_get(data, FIELD_STATE) != PORT_ARMED ||
			     port_info_get(result->data, FIELD_STATE) != PORT_INIT))
		port_info_clear_commands(data);
	/* The key that it was refused may have been replaced since. */
	if (is_port_info && transaction->port == transaction->agent->port)
		port_info_set(data, FIELD_M_KEY,
			      m_key_to_keep(sm, transaction->agent, result->data));
	if (result->attribute == UMAD_SM_ATTR_SWITCH_INFO)
		mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, 0);
	transaction_start(sm, check_of(problem, took_retry), result->attribute, result->modifier,
			  data);
}

static void try_again(void *context)
{
	struct problem *problem = context;
	struct sm *sm = problem->sm;

	problem->backoff = MIN(problem->backoff * 2, sm->settings.backoff_max);
	timer_start(&problem->retry, problem->backoff);
	if (sm->paused)
		return;
	if (problem->type == PROBLEM_SILENT)
		transaction_start(sm, check_of(problem, took_retry), UMAD_SM_ATTR_PORT_INFO,
				  port_info_modifier(sm, problem->port), NULL);
	else if (problem->type == PROBLEM_FOREIGN_KEY)
		port_need(sm, problem->port, NEED_INFO);
	else if (!problem->failed_set.attribute)
		port_need(sm, problem->port, NEED_INFO | NEED_PROBE);
	else if (sm->master)
		transaction_start(sm, check_of(problem, took_current_value),
				  problem->failed_set.attribute, problem->failed_set.modifier,
				  NULL);
}

void problems_retry_now(struct sm *sm)
{
	VEC_FOREACH (problem, &sm->discovery->problems.all) {
		(*problem)->backoff = FIRST_BACKOFF / 2;
		timer_start(&(*problem)->retry, 0);
	}
}

void problem_drop(struct sm *sm, uint32_t port)
{
	struct problem *problem = watch_of(sm, port)->problem;

	if (!problem)
		return;
	for (size_t i = sm->discovery->problems.all.count; i-- > 0;)
		if (sm->discovery->problems.all.items[i] == problem) {
			VEC_REMOVE(&sm->discovery->problems.all, i);
			break;
		}
	timer_stop(&problem->retry);
	free(problem);
	watch_of(sm, port)->problem = NULL;
	sm->discovery->generation++;
}

void problems_drop_all(struct sm *sm)
{
	for (size_t i = sm->discovery->problems.all.count; i--;)
		problem_drop(sm, sm->discovery->problems.all.items[i]->port);
}

void problem_solve(struct sm *sm, uint32_t port)
{
	struct port_watch *watch = watch_of(sm, port);
	const struct problem *problem = watch->problem;
	bool behind = problem->type >= PROBLEM_SILENT_NEIGHBOUR;

	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_INFO, "recovered", problem->report.node_guid,
				   problem->report.port },
		   "%s%s works again", behind ? "the node behind " : "",
		   port_label(sm->live, live_port(sm, port)).text);
	sm->discovery->routes_stale |= problem->type == PROBLEM_SILENT;
	watch->failures = watch->agent->get_failures = watch->agent->set_failures = 0;
	problem_drop(sm, port);
}

/* The GUID that the node behind a port shares with another, or 0. Such a node is met at each of its
 * cables, and the first problem stands for it. Two claims to one port number are two nodes'. */
static uint64_t duplicated_guid(const struct problem *problem)
{
	return problem->type == PROBLEM_DUPLICATE ? watch_of(problem->sm, problem->port)->seen_guid
						  : 0;
}

static uint8_t claimed_port(const struct problem *problem)
{
	return watch_of(problem->sm, problem->port)->seen_port;
}

static bool is_named_already(const struct problem *problem)
{
	uint64_t guid = duplicated_guid(problem);

	if (guid)
		VEC_FOREACH (first, &problem->sm->discovery->problems.all)
			if (duplicated_guid(*first) == guid)
				return claimed_port(*first) != claimed_port(problem);
	return false;
}

void problem_raise(struct sm *sm, uint32_t port, enum problem_type type,
		   const struct mad_result *failed_set, const char *format, ...)
{
	struct port_watch *watch = watch_of(sm, port);

	if (problem_at(sm, port) <= type)
		return;
	problem_drop(sm, port);

	struct problem *problem = watch->problem = NEW(struct problem);
	*problem = (struct problem){
		.report = { problem_kinds[type], live_node(sm, watch->agent->port)->guid,
			    live_port(sm, port)->number },
		.sm = sm,
		.type = type,
		.port = port,
		.backoff = MIN(FIRST_BACKOFF, sm->settings.backoff_max),
	};
	if (failed_set) {
		problem->failed_set.attribute = failed_set->attribute;
		problem->failed_set.modifier = failed_set->modifier;
		if (failed_set->sent)
			memcpy(problem->failed_set.data, failed_set->sent, SMP_DATA_BYTES);
	}
	FORMAT_ARGUMENTS(problem->report.text, format);
	VEC_PUSH(&sm->discovery->problems.all, problem);
	timer_init(&problem->retry, sm->clock, try_again, problem);
	timer_start(&problem->retry, problem->backoff);
	discovery_announce(sm, true);
	if (is_named_already(problem))
		return;

	bool stays = type <= PROBLEM_FOREIGN_KEY && watch->agent->complete &&
		     carries_traffic(sm, watch->agent->port);
	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_WARNING, problem->report.kind,
				   problem->report.node_guid, problem->report.port },
		   "%s; it %s", problem->report.text, stays ? "keeps its routes" : "is left out");
	if (type == PROBLEM_SILENT && watch->agent->is_switch)
		paths_recompute(sm);
}

void give_up_writing(struct sm *sm, uint32_t port, const struct mad_result *set, const char *format,
		     ...)
{
	struct sm_problem report;
	bool is_end = port == watch_of(sm, port)->agent->port;

	FORMAT_ARGUMENTS(report.text, format);
	problem_raise(sm, port, is_end ? PROBLEM_UNWRITABLE : PROBLEM_PORT_REFUSES, set, "%s",
		      report.text);
}

void report_refusal(struct sm *sm, uint32_t end_port, const struct mad_result *set)
{
	give_up_writing(sm, end_port, set, "%s refuses its %s (status 0x%x)",
			agent_label(sm, watch_of(sm, end_port)->agent).text,
			set->attribute == UMAD_SM_ATTR_PKEY_TABLE
				? "P_Key table"
				: smp_attribute_name(set->attribute),
			set->status);
}

void sm_each_problem(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	struct map first_claims = { 0 };

	VEC_FOREACH (problem, &sm->discovery->problems.all) {
		uint64_t guid = duplicated_guid(*problem);

		if (guid && map_get(&first_claims, guid) == NO_INDEX)
			map_put(&first_claims, guid, claimed_port(*problem));
		if (!guid || map_get(&first_claims, guid) == claimed_port(*problem))
			visit(context, &(*problem)->report);
	}
	map_free(&first_claims);
}
