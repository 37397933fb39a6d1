/* Directed routes: a breadth-first tree from the manager's port, kept as one link to each agent's
 * parent. The engine asks for the route and the M_Key each time that it sends. */
#include "sm/discovery/internal.h"

/* A lossy path must not cause a stream of checks. */
#define DOUBT_INTERVAL (1 * SECONDS)

static struct agent *parent_of(const struct sm *sm, const struct agent *agent)
{
	return agent->via == NO_INDEX ? NULL : watch_of(sm, agent->via)->agent;
}

static void route_to(const struct sm *sm, const struct agent *agent, struct directed_route *route)
{
	route->hops = agent->hops;
	for (unsigned hop = agent->hops; hop-- > 0; agent = parent_of(sm, agent))
		route->ports[hop] = live_port(sm, agent->via)->number;
}

static void doubt_path_to(struct sm *sm, const struct agent *agent)
{
	if (!agent)
		return;
	VEC_PUSH(&sm->discovery->paths.doubted, agent->index);
	timer_start_within(&sm->discovery->paths.doubt, 0);
}

/* The trap about a dead link may have been routed over it. Ask the switches on the way. */
static void check_doubted_paths(void *context)
{
	struct sm *sm = context;
	usec_t now = clock_now(sm->clock);

	while (sm->discovery->paths.doubted.count) {
		struct agent *agent =
			sm->discovery->agents
				.items[sm->discovery->paths.doubted
					       .items[--sm->discovery->paths.doubted.count]];

		for (; agent; agent = parent_of(sm, agent)) {
			if (agent->doubted_at && now - agent->doubted_at < DOUBT_INTERVAL)
				continue;
			agent->doubted_at = now;
			agent_need(sm, agent, agent->is_switch ? NEED_SWITCH_INFO : NEED_END_PORT);
		}
	}
}

static bool route_for_engine(struct mad_router *router, uint64_t destination, unsigned attempt,
			     struct directed_route *route, uint64_t *m_key)
{
	struct sm *sm = CONTAINER_OF(router, struct discovery, paths.router)->sm;
	uint32_t number = (uint32_t)destination >> 8, epoch = destination >> 32;
	const struct agent *agent = number ? sm->discovery->agents.items[number - 1] : NULL;
	unsigned probed = destination & 0xff;

	if (!agent || !agent->present || (epoch && epoch != agent->epoch) ||
	    agent->hops + !!probed > SMP_MAX_HOPS)
		return false;
	route_to(sm, agent, route);
	if (attempt == 2)
		doubt_path_to(sm, probed ? agent : parent_of(sm, agent));
	if (!probed) {
		*m_key = m_key_for_agent(sm, agent, attempt);
		return true;
	}

	uint32_t port = live_node(sm, agent->port)->first_port + probed;
	const struct agent *behind = agent_behind(sm, port);

	route->ports[route->hops++] = probed;
	*m_key = behind ? m_key_for_agent(sm, behind, attempt) : m_key_for_probe(sm, port, attempt);
	return true;
}

static void recovered(struct mad_router *router, uint64_t destination, uint64_t m_key)
{
	struct sm *sm = CONTAINER_OF(router, struct discovery, paths.router)->sm;
	struct agent *agent = sm->discovery->agents.items[((uint32_t)destination >> 8) - 1];
	unsigned probed = destination & 0xff;

	if (probed)
		agent = agent_behind(sm, live_node(sm, agent->port)->first_port + probed);
	if (agent && agent->present)
		m_key_brought_answer(sm, agent, m_key);
}

static bool route_to_root(struct mad_router *router, UNUSED uint64_t destination, unsigned attempt,
			  struct directed_route *route, uint64_t *m_key)
{
	const struct sm *sm = CONTAINER_OF(router, struct discovery, paths.root_router)->sm;

	route->hops = 0;
	*m_key = m_key_for_root(sm, attempt);
	return true;
}

void paths_init(struct sm *sm)
{
	sm->discovery->paths.router.route = route_for_engine;
	sm->discovery->paths.router.recovered = recovered;
	sm->discovery->paths.root_router.route = route_to_root;
	timer_init(&sm->discovery->paths.doubt, sm->clock, check_doubted_paths, sm);
}

bool path_is_proven(struct sm *sm, const struct agent *agent, usec_t since)
{
	for (const struct agent *at = parent_of(sm, agent); at; at = parent_of(sm, at))
		if (at->answered_at < since && !agent_is_silent(sm, at)) {
			doubt_path_to(sm, parent_of(sm, agent));
			return false;
		}
	return true;
}

struct search {
	index_vec queue;
	index_vec last_resorts; /* silent switches, which may no longer pass SMPs on */
	bool *reached;
};

static void reach_neighbours(struct sm *sm, struct search *search, const struct agent *agent)
{
	for (uint32_t port = agent->port; port <= agent->last_port; port++) {
		struct agent *next = agent_behind(sm, port);

		if (!next || search->reached[next->index] || agent->hops == SMP_MAX_HOPS)
			continue;
		search->reached[next->index] = true;
		next->via = port;
		next->hops = agent->hops + 1;
		if (next->is_switch && agent_is_silent(sm, next))
			VEC_PUSH(&search->last_resorts, next->index);
		else if (next->is_switch)
			VEC_PUSH(&search->queue, next->index);
	}
}

void paths_recompute(struct sm *sm)
{
	struct search search = { .reached = NEW_ARRAY(bool, sm->discovery->agents.count) };

	if (sm->discovery->root) {
		search.reached[sm->discovery->root->index] = true;
		VEC_PUSH(&search.queue, sm->discovery->root->index);
	}
	for (size_t next = 0, resort = 0;
	     next < search.queue.count || resort < search.last_resorts.count;) {
		uint32_t index = next < search.queue.count ? search.queue.items[next++]
							   : search.last_resorts.items[resort++];

		reach_neighbours(sm, &search, sm->discovery->agents.items[index]);
	}
	/* A departure lets other SMPs go, and none may take a route through one that has gone. */
	search.queue.count = 0;
	VEC_FOREACH (agent, &sm->discovery->agents)
		if ((*agent)->present && !search.reached[(*agent)->index]) {
			(*agent)->present = false;
			VEC_PUSH(&search.queue, (*agent)->index);
		}
	VEC_FOREACH (index, &search.queue)
		agent_depart(sm, sm->discovery->agents.items[*index]);
	VEC_FREE(&search.queue);
	VEC_FREE(&search.last_resorts);
	free(search.reached);
	sm->discovery->routes_stale = false;
	mad_engine_routes_changed(sm->engine);
}

static bool is_way_in(const struct sm *sm, const struct agent *agent)
{
	for (; agent; agent = parent_of(sm, agent))
		if (agent_is_silent(sm, agent))
			return false;
	return true;
}

/* A switch that dies loses its cables one by one. Another way of the same length changes nothing
 * for those behind it, and saves a search of the whole fabric. */
void paths_mend(struct sm *sm, struct agent *agent)
{
	for (uint32_t port = agent->port; port <= agent->last_port; port++) {
		const struct agent *parent = agent_behind(sm, port);

		if (parent && parent->present && parent->is_switch &&
		    parent->hops + 1 == agent->hops && is_way_in(sm, parent)) {
			agent->via = live_port(sm, port)->peer;
			mad_engine_routes_changed(sm->engine);
			return;
		}
	}
	paths_recompute(sm);
}

static const struct agent *find_agent(const struct sm *sm, uint64_t node_guid, uint8_t number)
{
	uint32_t port = fabric_find_port(sm->live, node_guid, number);

	return port == NO_INDEX ? NULL : watch_of(sm, port)->agent;
}

bool sm_is_reached_through(const struct sm *sm, uint64_t node_guid, uint8_t port)
{
	const struct agent *agent = find_agent(sm, node_guid, port);

	return agent && agent->via != NO_INDEX &&
	       live_port(sm, agent->via)->peer == fabric_find_port(sm->live, node_guid, port);
}

void path_submit(struct sm *sm, const struct agent *agent, unsigned probed_port,
		 struct mad_request *request)
{
	request->class = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
	request->class_version = 1;
	request->router = &sm->discovery->paths.router;
	request->destination |= agent ? (agent->index + 1) << 8 | probed_port : 0;
	if (agent && probed_port)
		agent = agent_behind(sm, live_node(sm, agent->port)->first_port + probed_port);
	allow_response_time(sm, agent, request);
	mad_submit(sm->engine, request);
}

void sm_submit(struct sm *sm, uint64_t node_guid, uint8_t port, struct mad_request request)
{
	request.peer = node_guid;
	path_submit(sm, find_agent(sm, node_guid, port), 0, &request);
}
