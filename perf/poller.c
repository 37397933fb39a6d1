#include "perf/poller.h"

#include "perf/poll.h"

#include <sys/queue.h>

enum { NODES_AT_ONCE = 64, REST_FACTOR = 4, MAX_BACK_OFF_SHIFT = 4, MAX_UNHEEDED_REQUESTS = 64 };

#define YIELD_PAUSE (50 * MILLISECONDS)
#define FORGET_AFTER (24 * HOUR)

struct request {
	uint64_t guid;
	poller_done_fn *done;
	void *context;
	bool is_thorough, clears;
};

struct running_poll {
	struct poll poll;
	LIST_ENTRY(running_poll) link;
	struct poller *poller;
	struct request request; /* zero for one that is part of a pass */
};

struct poller {
	struct mad_engine *engine;
	struct clock *clock;
	struct poller_listener listener;
	struct poller_settings settings;
	struct poller_totals totals;
	struct subnet *subnet;

	VEC(struct perf_agent *) agents;
	struct map agent_by_guid;
	LIST_HEAD(, running_poll) polls;
	unsigned polls_of_pass;
	VEC(struct request) requests;

	struct subnet *pass; /* whose nodes are being gone through, or NULL */
	uint32_t next_node;
	bool pass_is_whole; /* or else it is for new nodes only */
	bool whole_pass_due, new_nodes_due, has_read;
	usec_t pass_began_at, next_poll_at;
	struct timer wake, rest;
};

static struct perf_agent *find_agent(const struct poller *poller, uint64_t guid)
{
	uint32_t index = map_get(&poller->agent_by_guid, guid);

	return index == NO_INDEX ? NULL : poller->agents.items[index];
}

static struct perf_agent *agent_of(struct poller *poller, const struct node *node)
{
	struct perf_agent *agent = find_agent(poller, node->guid);

	if (!agent) {
		agent = NEW(struct perf_agent);
		map_put(&poller->agent_by_guid, node->guid, poller->agents.count);
		VEC_PUSH(&poller->agents, agent);
	}
	/* Splitting a switch's ports changes their number, and what each number means. */
	if (!agent->counters ||
	    (agent->counters->port_count != node->port_count && !agent->being_polled)) {
		node_counters_release(agent->counters);
		*agent = (struct perf_agent){ node->guid, node_counters_create(node->port_count) };
		poller->listener.recall(poller->listener.context, node->guid, agent->counters);
	}
	return agent;
}

static void remove_agent(struct poller *poller, size_t index)
{
	struct perf_agent *agent = poller->agents.items[index];

	VEC_REMOVE(&poller->agents, index);
	map_remove(&poller->agent_by_guid, agent->guid);
	if (index < poller->agents.count)
		map_put(&poller->agent_by_guid, poller->agents.items[index]->guid, index);
	node_counters_release(agent->counters);
	free(agent);
}

static void end_poll(struct running_poll *running)
{
	struct request request = running->request;

	running->poll.agent->being_polled = false;
	running->poller->polls_of_pass -= !request.guid;
	subnet_release(running->poll.subnet);
	LIST_REMOVE(running, link);
	free(running);
	if (request.done)
		request.done(request.context);
}

/* A node without an agent is asked ever more seldom. One miss may be mere loss. */
static void on_polled(struct poll *poll)
{
	struct running_poll *running = CONTAINER_OF(poll, struct running_poll, poll);
	struct poller *poller = running->poller;
	struct perf_agent *agent = poll->agent;

	agent->passes_to_skip = poll->failed ? (1 << agent->failures) - 1 : 0;
	agent->failures = poll->failed ? MIN(agent->failures + 1, MAX_BACK_OFF_SHIFT) : 0;
	poller->has_read = true;
	if (poll->failed)
		poller->listener.missed(poller->listener.context, poll->subnet->fabric, poll->node);
	timer_start(&poller->wake, 0);
	end_poll(running);
}

static void on_rise(struct poll *poll, const struct rises *rises, usec_t last_read_at)
{
	const struct poller_listener *listener =
		&CONTAINER_OF(poll, struct running_poll, poll)->poller->listener;

	listener->rose(listener->context, poll->node->guid, poll->port->number, rises,
		       last_read_at);
}

/* The node as it is now, or NULL if it cannot be asked. */
static const struct node *askable_node(const struct poller *poller, uint64_t guid)
{
	const struct fabric *fabric = poller->subnet ? poller->subnet->fabric : NULL;
	uint32_t index =
		fabric && poller->settings.enabled ? fabric_find_node(fabric, guid) : NO_INDEX;

	return index != NO_INDEX && poll_is_possible(fabric, fabric_node(fabric, index))
		       ? fabric_node(fabric, index)
		       : NULL;
}

static void start_poll(struct poller *poller, const struct node *node, struct perf_agent *agent,
		       struct request request)
{
	struct running_poll *running = NEW(struct running_poll);

	running->poll = (struct poll){ .engine = poller->engine,
				       .clock = poller->clock,
				       .subnet = subnet_retain(poller->subnet),
				       .node = node,
				       .agent = agent,
				       .clears = poller->settings.clears || request.clears,
				       .is_thorough = request.is_thorough,
				       .rose = on_rise,
				       .done = on_polled };
	running->poller = poller;
	running->request = request;
	agent->being_polled = true;
	agent->polled_at = clock_now(poller->clock);
	poller->polls_of_pass += !request.guid;
	LIST_INSERT_HEAD(&poller->polls, running, link);
	poll_start(&running->poll);
}

/* Two polls at once could record readings out of order, which would look like a clearing. */
static void serve_requests(struct poller *poller)
{
	for (size_t i = 0; i < poller->requests.count;) {
		struct request request = poller->requests.items[i];
		const struct node *node = askable_node(poller, request.guid);
		struct perf_agent *agent = node ? agent_of(poller, node) : NULL;

		if (agent && agent->being_polled) {
			i++;
			continue;
		}
		VEC_REMOVE(&poller->requests, i);
		if (agent)
			start_poll(poller, node, agent, request);
		else if (request.done)
			request.done(request.context);
	}
}

/* After a change of the fabric: it has a new link, or may have been mended. */
static bool is_due_early(const struct poller *poller, const struct node *node,
			 const struct perf_agent *agent)
{
	if (agent->failures)
		return clock_now(poller->clock) - agent->polled_at >= poller->settings.interval;
	return poll_is_owed(poller->subnet->fabric, node, agent->counters);
}

/* Returns whether it started a poll. */
static bool take_next_node(struct poller *poller)
{
	uint64_t guid = fabric_node(poller->pass->fabric, poller->next_node++)->guid;
	const struct node *node = askable_node(poller, guid);
	struct perf_agent *agent = node ? agent_of(poller, node) : NULL;

	if (!agent || agent->being_polled ||
	    (!poller->pass_is_whole && !is_due_early(poller, node, agent)))
		return false;
	if (agent->passes_to_skip && poller->pass_is_whole) {
		agent->passes_to_skip--;
		return false;
	}
	start_poll(poller, node, agent, (struct request){ 0 });
	return true;
}

static void begin_pass(struct poller *poller)
{
	poller->pass = subnet_retain(poller->subnet);
	poller->next_node = 0;
	poller->pass_is_whole = poller->whole_pass_due;
	poller->pass_began_at = clock_now(poller->clock);
	poller->whole_pass_due = poller->new_nodes_due = false;
}

static void end_pass(struct poller *poller)
{
	usec_t now = clock_now(poller->clock), duration = now - poller->pass_began_at;

	subnet_release(poller->pass);
	poller->pass = NULL;
	if (poller->whole_pass_due || poller->new_nodes_due)
		timer_start(&poller->wake, 0);
	if (!poller->pass_is_whole)
		return;
	poller->totals =
		(struct poller_totals){ poller->totals.passes + 1, duration, now,
					MAX(poller->settings.interval, REST_FACTOR * duration) };
	poller->has_read = true;
	timer_start(&poller->rest, poller->totals.rest);
	for (size_t i = poller->agents.count; i--;)
		if (now - poller->agents.items[i]->polled_at > FORGET_AFTER)
			remove_agent(poller, i);
}

static void continue_pass(struct poller *poller, bool yielding)
{
	uint32_t count = poller->pass->fabric->nodes.count;
	usec_t now = clock_now(poller->clock);

	while (poller->next_node < count &&
	       poller->polls_of_pass < (yielding ? 1 : NODES_AT_ONCE)) {
		if (yielding && now < poller->next_poll_at) {
			timer_start(&poller->wake, poller->next_poll_at - now);
			return;
		}
		if (take_next_node(poller))
			poller->next_poll_at = now + YIELD_PAUSE;
	}
	if (poller->next_node == count && !poller->polls_of_pass)
		end_pass(poller);
}

static void on_wake(void *context)
{
	struct poller *poller = context;

	serve_requests(poller);
	if (!poller->pass && poller->subnet && poller->settings.enabled &&
	    (poller->whole_pass_due || poller->new_nodes_due))
		begin_pass(poller);
	if (poller->pass)
		continue_pass(poller, poller->listener.should_yield(poller->listener.context));
	if (poller->has_read && !poller->pass) {
		poller->has_read = false;
		poller->listener.has_read(poller->listener.context);
	}
}

static void on_rested(void *context)
{
	struct poller *poller = context;

	poller->whole_pass_due = true;
	timer_start(&poller->wake, 0);
}

struct poller *poller_create(struct mad_engine *engine, struct clock *clock,
			     const struct poller_listener *listener)
{
	struct poller *poller = NEW(struct poller);

	poller->engine = engine;
	poller->clock = clock;
	poller->listener = *listener;
	timer_init(&poller->wake, clock, on_wake, poller);
	timer_init(&poller->rest, clock, on_rested, poller);
	return poller;
}

static void halt(struct poller *poller)
{
	for (struct running_poll *running = LIST_FIRST(&poller->polls), *next; running;
	     running = next) {
		next = LIST_NEXT(running, link);
		mad_cancel(poller->engine, &running->poll);
		end_poll(running);
	}
	serve_requests(poller);
	subnet_release(poller->pass);
	poller->pass = NULL;
	timer_stop(&poller->wake);
	timer_stop(&poller->rest);
	poller->totals.ended_at = 0;
	while (poller->agents.count)
		remove_agent(poller, poller->agents.count - 1);
}

void poller_configure(struct poller *poller, const struct poller_settings *settings)
{
	bool was_enabled = poller->settings.enabled;

	poller->settings = *settings;
	if (!settings->enabled)
		halt(poller);
	else if (!was_enabled)
		on_rested(poller);
	else if (timer_running(&poller->rest))
		timer_start_within(&poller->rest, settings->interval);
}

void poller_destroy(struct poller *poller)
{
	poller_configure(poller, &(struct poller_settings){ 0 });
	VEC_FREE(&poller->agents);
	VEC_FREE(&poller->requests);
	map_free(&poller->agent_by_guid);
	subnet_release(poller->subnet);
	free(poller);
}

void poller_set_subnet(struct poller *poller, struct subnet *subnet)
{
	struct subnet *before = poller->subnet;

	poller->subnet = subnet ? subnet_retain(subnet) : NULL;
	subnet_release(before);
	poller->new_nodes_due = true;
	if (poller->settings.enabled)
		timer_start(&poller->wake, 0);
}

static void add_request(struct poller *poller, struct request request)
{
	VEC_PUSH(&poller->requests, request);
	timer_start(&poller->wake, 0);
}

void poller_read_node(struct poller *poller, uint64_t guid, poller_done_fn *done, void *context)
{
	if (done || poller->requests.count < MAX_UNHEEDED_REQUESTS)
		add_request(poller, (struct request){ guid, done, context });
}

void poller_examine_node(struct poller *poller, uint64_t guid, bool clears, poller_done_fn *done,
			 void *context)
{
	add_request(poller, (struct request){ guid, done, context, true, clears });
}

const struct port_counters *poller_port(const struct poller *poller, uint64_t guid, unsigned port)
{
	const struct perf_agent *agent = find_agent(poller, guid);

	return agent && port >= 1 && port <= agent->counters->port_count &&
			       agent->counters->ports[port - 1].read_at
		       ? &agent->counters->ports[port - 1]
		       : NULL;
}

static struct port_counters *port_to_change(struct poller *poller, uint64_t guid, unsigned port)
{
	if (!poller_port(poller, guid, port))
		return NULL;
	find_agent(poller, guid)->unstored = true;
	return perf_agent_port(find_agent(poller, guid), port);
}

void poller_note_down(struct poller *poller, uint64_t guid, unsigned port)
{
	struct port_counters *counters = port_to_change(poller, guid, port);

	if (!counters)
		return;
	hourly_add(&port_counters_errors(counters)->downs_seen, clock_wall(poller->clock), 1);
	counters->errors->went_down = true;
	counters->errors->down_at = clock_wall(poller->clock);
}

void poller_forgive(struct poller *poller, uint64_t guid, unsigned port)
{
	struct port_counters *counters = port_to_change(poller, guid, port);

	if (counters && counters->errors)
		*counters->errors = (struct port_errors){ 0 };
}

bool poller_each_unstored(struct poller *poller, unsigned most,
			  void (*visit)(void *context, uint64_t guid,
					const struct node_counters *counters),
			  void *context)
{
	VEC_FOREACH (agent, &poller->agents) {
		if (!(*agent)->unstored)
			continue;
		if (!most--)
			return false;
		(*agent)->unstored = false;
		visit(context, (*agent)->guid, (*agent)->counters);
	}
	return true;
}

const struct poller_totals *poller_totals(const struct poller *poller)
{
	return &poller->totals;
}

struct survey *poller_survey(const struct poller *poller, struct subnet *subnet,
			     const struct health_limits *limits)
{
	struct survey *survey = survey_create(subnet, limits);

	survey->now = clock_now(poller->clock);
	survey->wall = clock_wall(poller->clock);
	for (uint32_t i = 0; i < subnet->fabric->nodes.count; i++) {
		const struct node *node = fabric_node(subnet->fabric, i);
		const struct perf_agent *agent = find_agent(poller, node->guid);

		if (agent && agent->counters->port_count == node->port_count) {
			survey->counters[i] = agent->counters;
			agent->counters->references++;
		}
	}
	return survey;
}
