/* Nodes and ports that are left out. Each is named once, and tried again with growing pauses, in a
 * way that holds up no plan and changes nothing while it still fails. */
#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "sm/state.h"

#include <infiniband/umad_str.h>
#include <stdio.h>

#define FIRST_BACKOFF (1 * SECONDS)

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

void note_once(struct sm *sm, unsigned note, uint32_t port, const char *what)
{
	const struct port *place = live_port(sm, port);

	if (sm->noted >> note & 1)
		return;
	sm->noted |= 1u << note;
	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_INFO, "setting-not-kept",
				   port_node(sm->live, place)->guid, place->number },
		   "%s does not %s; left as it is, here and on any other such port",
		   port_label(sm->live, place).text, what);
}

static void took_retry(struct sm *sm, const struct errand *errand, const struct mad_result *result)
{
	const struct problem *problem = watch_of(sm, errand->port)->problem;

	if (!problem || result->outcome != MAD_ANSWERED ||
	    (problem->type == PROBLEM_SILENT) != (result->method == UMAD_METHOD_GET))
		return;
	problem_solve(sm, errand->port);
	agent_refresh(sm, errand->agent);
}

static void send_aside(struct sm *sm, uint32_t port, struct smp smp, errand_fn *handle)
{
	errand_send(sm, (struct errand){ ERRAND_ASIDE, watch_of(sm, port)->agent, port, handle,
					 MAD_PRIORITY_BACKGROUND, smp });
}

/* The plan that failed may be out of date, so a table gets back what it holds now. A PortInfo
 * cannot be echoed while it has no LID, so it gets what it was refused, short of Active. */
static void took_current_value(struct sm *sm, const struct errand *errand,
			       const struct mad_result *result)
{
	const struct problem *problem = watch_of(sm, errand->port)->problem;

	if (!problem || result->outcome != MAD_ANSWERED || !problem->failed_set.attribute)
		return;

	struct smp smp = problem->failed_set;
	if (smp.attribute != UMAD_SM_ATTR_PORT_INFO)
		memcpy(smp.data, result->data, sizeof(smp.data));
	else if (port_info_get(smp.data, FIELD_STATE) != PORT_ARMED ||
		 port_info_get(result->data, FIELD_STATE) != PORT_INIT)
		port_info_clear_commands(smp.data);
	if (smp.attribute == UMAD_SM_ATTR_SWITCH_INFO)
		mad_set_field(smp.data, 0, IB_SW_STATE_CHANGE_F, 0);
	send_aside(sm, errand->port, smp, took_retry);
}

static void try_again(void *context)
{
	struct problem *problem = context;
	struct sm *sm = problem->sm;
	const struct smp *failed = &problem->failed_set;

	problem->backoff = MIN(problem->backoff * 2, sm->settings.backoff_max);
	timer_start(&problem->retry, problem->backoff);
	if (sm->paused)
		return;
	if (problem->type == PROBLEM_SILENT)
		send_aside(sm, problem->port,
			   (struct smp){ UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO,
					 port_info_modifier(sm, problem->port) },
			   took_retry);
	else if (problem->type == PROBLEM_FOREIGN_KEY)
		port_need(sm, problem->port, NEED_INFO);
	else if (!failed->attribute)
		port_need(sm, problem->port, NEED_INFO | NEED_PROBE);
	else if (sm->master)
		send_aside(sm, problem->port,
			   (struct smp){ UMAD_METHOD_GET, failed->attribute, failed->modifier },
			   took_current_value);
}

void problem_drop(struct sm *sm, uint32_t port)
{
	struct problem *problem = watch_of(sm, port)->problem;

	if (!problem)
		return;
	for (size_t i = sm->problems.count; i-- > 0;)
		if (sm->problems.items[i] == problem) {
			VEC_REMOVE(&sm->problems, i);
			break;
		}
	timer_stop(&problem->retry);
	free(problem);
	watch_of(sm, port)->problem = NULL;
	sm->generation++;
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
	sm->routes_stale |= problem->type == PROBLEM_SILENT;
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
		VEC_FOREACH (first, &problem->sm->problems)
			if (duplicated_guid(*first) == guid)
				return claimed_port(*first) != claimed_port(problem);
	return false;
}

void problem_raise(struct sm *sm, uint32_t port, enum problem_type type,
		   const struct smp *failed_set, const char *format, ...)
{
	struct port_watch *watch = watch_of(sm, port);

	if (watch->problem && watch->problem->type <= type)
		return;
	problem_drop(sm, port);

	struct problem *problem = watch->problem = NEW(struct problem);
	*problem = (struct problem){
		.report = { problem_kinds[type], agent_node(sm, watch->agent)->guid,
			    live_port(sm, port)->number },
		.sm = sm,
		.type = type,
		.port = port,
		.failed_set = failed_set ? *failed_set : (struct smp){ 0 },
		.backoff = MIN(FIRST_BACKOFF, sm->settings.backoff_max),
	};
	FORMAT_ARGUMENTS(problem->report.text, format);
	VEC_PUSH(&sm->problems, problem);
	timer_init(&problem->retry, sm->clock, try_again, problem);
	timer_start(&problem->retry, problem->backoff);
	sm->generation++;
	timer_start(&sm->settle, 0);
	if (is_named_already(problem))
		return;

	bool stays = type <= PROBLEM_FOREIGN_KEY && watch->agent->complete &&
		     agent_carries_traffic(sm, watch->agent);
	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_WARNING, problem->report.kind,
				   problem->report.node_guid, problem->report.port },
		   "%s; it %s", problem->report.text, stays ? "keeps its routes" : "is left out");
	if (type == PROBLEM_SILENT && watch->agent->is_switch)
		paths_recompute(sm);
}

void sm_each_problem(const struct sm *sm, void (*visit)(void *context, const struct sm_problem *),
		     void *context)
{
	struct map first_claims = { 0 };

	VEC_FOREACH (problem, &sm->problems) {
		uint64_t guid = duplicated_guid(*problem);

		if (guid && map_get(&first_claims, guid) == NO_INDEX)
			map_put(&first_claims, guid, claimed_port(*problem));
		if (!guid || map_get(&first_claims, guid) == claimed_port(*problem))
			visit(context, &(*problem)->report);
	}
	map_free(&first_claims);
}
