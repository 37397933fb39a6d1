/* Damping. Each failure of a link drops packets and moves routes, so a link that fails again and
 * again must prove itself before it is trusted: it becomes Active, but gets no routes until it has
 * stayed up for a time that doubles with each return. Its first return is never held.
 *
 * Routing still uses a held link where nothing else would do. An adapter's link is always such a
 * one, so it is only named. */
#include "manager/maintenance/damping.h"

#include "fabric/names.h"

struct stored_link {
	struct spot end, peer;
	const char *link; /* its label */
	unsigned returns;
	uint64_t held_until; /* seconds from 1970, or 0 */
};

static const struct section section = {
	"damped-links",
	SECTION_REPLICATED,
	sizeof(struct stored_link),
	.key = FIELDS(FIELD(struct stored_link, end, field_spot)),
	.members = FIELDS(FIELD(struct stored_link, held_until, field_decimal),
			  FIELD(struct stored_link, link, field_text),
			  FIELD(struct stored_link, peer, field_spot),
			  FIELD(struct stored_link, returns, field_decimal)),
};

enum {
	RETURNS_TO_HOLD = 2,
	RETURNS_TO_NAME_HOST = 4, /* a host's link goes down a few times as it boots */
	MAX_DOUBLINGS = 20,
	MAX_PROBLEMS = 200,
};

struct history {
	struct spot ends[2];
	char *label; /* once it has been named */
	unsigned returns;
	bool up, held;
	usec_t calm_from; /* its last change, or the end of its hold */
};

struct damping {
	struct manager *manager;
	VEC(struct history) links;
	struct map by_end; /* the first one */
	struct timer timer;
};

static const struct damping_policy *policy_of(const struct damping *damping)
{
	return &damping->manager->policy->damping;
}

static uint64_t key_of(struct spot spot)
{
	return hash_mix(spot.guid) + spot.port;
}

static struct history *add_history(struct damping *damping, struct history history)
{
	map_put(&damping->by_end, key_of(history.ends[0]), damping->links.count);
	VEC_PUSH(&damping->links, history);
	return &damping->links.items[damping->links.count - 1];
}

static void forget(struct damping *damping, size_t index)
{
	struct history *link = &damping->links.items[index];

	records_erase(damping->manager->records, &section, &(struct stored_link){ link->ends[0] });
	map_remove(&damping->by_end, key_of(link->ends[0]));
	free(link->label);
	VEC_REMOVE(&damping->links, index);
	if (index < damping->links.count)
		map_put(&damping->by_end, key_of(link->ends[0]), index);
}

static void clear(void *state)
{
	struct damping *damping = state;

	VEC_FOREACH (link, &damping->links)
		free(link->label);
	VEC_FREE(&damping->links);
	map_free(&damping->by_end);
	timer_stop(&damping->timer);
}

static usec_t hold_left(const struct damping *damping, const struct history *link)
{
	return link->held ? MAX(link->calm_from - clock_now(damping->manager->clock), 0) : 0;
}

static void remember(struct damping *damping, const struct history *link)
{
	usec_t until = clock_wall(damping->manager->clock) + hold_left(damping, link);

	records_write(damping->manager->records, &section,
		      &(struct stored_link){ link->ends[0], link->ends[1], link->label,
					     link->returns,
					     link->held ? howmany(until, SECONDS) : 0 });
}

static void recall(struct damping *damping, const struct stored_link *stored)
{
	struct clock *clock = damping->manager->clock;
	int64_t seconds = (int64_t)stored->held_until - clock_wall(clock) / SECONDS;
	usec_t left = MAX(MIN(seconds, policy_of(damping)->hold_max / SECONDS), 0) * SECONDS;

	add_history(damping, (struct history){ .ends = { stored->end, stored->peer },
					       .label = xstrdup(stored->link),
					       .returns = stored->returns,
					       .up = true,
					       .held = left > 0,
					       .calm_from = clock_now(clock) + left });
}

static struct event event_about(const struct history *link, enum log_level level, const char *kind)
{
	return (struct event){ level, kind, link->ends[0].guid, link->ends[0].port,
			       link->ends[1].guid };
}

static void release(struct damping *damping, struct history *link)
{
	link->held = false;
	remember(damping, link);
	if (!link->up)
		return;
	event_emit(&damping->manager->events, event_about(link, LOG_LEVEL_INFO, "link-released"),
		   "%s has stayed up, and may carry routes again", link->label);
	manager_replan(damping->manager);
}

static void review(void *context)
{
	struct damping *damping = context;
	const struct damping_policy *policy = policy_of(damping);
	usec_t now = clock_now(damping->manager->clock);

	for (size_t i = damping->links.count; i-- > 0;) {
		struct history *link = &damping->links.items[i];

		if (link->held)
			link->calm_from = MIN(link->calm_from,
					      now + (policy->enabled ? policy->hold_max : 0));
		if (link->held && link->calm_from <= now)
			release(damping, link);

		usec_t wait = link->calm_from + (link->held ? 0 : policy->forget_after) - now;
		if (wait > 0)
			timer_start_within(&damping->timer, wait);
		else
			forget(damping, i);
	}
}

static void name_link(struct history *link, const struct fabric *fabric, const struct port *a,
		      const struct port *b)
{
	free(link->label);
	link->label = xasprintf("the link between %s and %s", port_label(fabric, a).text,
				port_label(fabric, b).text);
}

static void count_return(struct damping *damping, struct history *link, const struct port *a,
			 const struct port *b)
{
	struct manager *manager = damping->manager;
	const struct damping_policy *policy = policy_of(damping);
	const struct fabric *fabric = sm_fabric(manager->sm);
	bool between_switches = port_node(fabric, a)->type == NODE_SWITCH &&
				port_node(fabric, b)->type == NODE_SWITCH;
	bool named = link->label, was_held = link->held;

	if (++link->returns < (between_switches ? RETURNS_TO_HOLD : RETURNS_TO_NAME_HOST))
		return;
	name_link(link, fabric, a, b);
	if (between_switches && policy->enabled) {
		unsigned doublings = MIN(link->returns - RETURNS_TO_HOLD, MAX_DOUBLINGS);
		usec_t hold = MIN(policy->hold << doublings, policy->hold_max);

		link->held = true;
		link->calm_from = clock_now(manager->clock) + hold;
		if (!was_held)
			event_emit(&manager->events,
				   event_about(link, LOG_LEVEL_WARNING, "link-damped"),
				   "%s is flapping, and is damped: kept out of the routes until it "
				   "stays up for %.0f s; check its cable",
				   link->label, (double)hold / SECONDS);
	} else if (!named) {
		event_emit(&manager->events, event_about(link, LOG_LEVEL_WARNING, "link-flapping"),
			   "%s is flapping, and stays in use; check its cable", link->label);
	}
	remember(damping, link);
}

/* Work on a link that was drained for it is no flapping. */
static bool is_drained(const struct manager *manager, struct spot spot)
{
	const struct fabric *fabric = manager->published ? manager->published->fabric : NULL;
	uint32_t port = fabric ? fabric_find_port(fabric, spot.guid, spot.port) : NO_INDEX;

	return port != NO_INDEX && (fabric_port(fabric, port)->avoid & AVOID_DRAINED);
}

static void link_changed(void *state, const struct port *a, const struct port *b, bool up)
{
	struct damping *damping = state;
	struct manager *manager = damping->manager;
	struct spot first = spot_of(sm_fabric(manager->sm), a);
	struct spot second = spot_of(sm_fabric(manager->sm), b);

	if (manager->role != ROLE_MASTER)
		return;
	if (first.guid > second.guid || (first.guid == second.guid && first.port > second.port)) {
		link_changed(state, b, a, up);
		return;
	}

	uint32_t index = map_get(&damping->by_end, key_of(first));
	if (index != NO_INDEX && !spot_equals(damping->links.items[index].ends[1], second)) {
		forget(damping, index); /* this is another cable */
		index = NO_INDEX;
	}
	if (index == NO_INDEX && (up || is_drained(manager, first)))
		return;

	struct history *link = index == NO_INDEX
				       ? add_history(damping, (struct history){ { first, second } })
				       : &damping->links.items[index];
	link->up = up;
	link->calm_from = MAX(link->calm_from, clock_now(manager->clock));
	if (up)
		count_return(damping, link, a, b);
	timer_start_within(&damping->timer, link->held ? hold_left(damping, link)
						       : policy_of(damping)->forget_after);
}

static void prepare_plan(void *state, UNUSED struct records *records, struct plan_input *input)
{
	const struct damping *damping = state;

	VEC_FOREACH (link, &damping->links)
		if (link->held && input->policy->damping.enabled)
			spot_avoid(input->fabric, link->ends[0], AVOID_DAMPED);
}

static const struct history *history_at(const struct damping *damping, const struct fabric *fabric,
					const struct port *port)
{
	uint32_t index = map_get(&damping->by_end, key_of(spot_of(fabric, port)));

	if (index == NO_INDEX)
		index = map_get(&damping->by_end, key_of(spot_of(fabric, port_peer(fabric, port))));
	return index == NO_INDEX ? NULL : &damping->links.items[index];
}

/* The switch that explains a link's flapping: it is gone, or all its links to other switches flap.
 * Or else NULL. */
static const struct node *common_cause(const struct damping *damping, struct spot end)
{
	const struct fabric *live = sm_fabric(damping->manager->sm);
	uint32_t index = fabric_find_node(live, end.guid);
	const struct node *node = index == NO_INDEX ? NULL : fabric_node(live, index);
	unsigned flapping = 0;

	if (!node || node->type != NODE_SWITCH)
		return NULL;
	if (!sm_node_present(damping->manager->sm, index))
		return node;
	FOR_EACH_PORT (port, live, node) {
		if (port_peer_switch(live, port) == NO_INDEX)
			continue;
		if (!history_at(damping, live, port) || !history_at(damping, live, port)->label)
			return NULL;
		flapping++;
	}
	return flapping > 1 ? node : NULL;
}

/* One that is gone is reported as missing. */
static void add_flapping_switch(const struct damping *damping, const struct node *node,
				const struct history *link, json_t *status)
{
	const struct fabric *live = sm_fabric(damping->manager->sm);

	if (sm_node_present(damping->manager->sm, node - live->nodes.items))
		problem_place(
			status_add_problem(status, LOG_LEVEL_WARNING, "switch-flapping",
					   "%s has lost all its links and returned %u times%s; "
					   "check its power",
					   node_label(live, node).text, link->returns,
					   link->held ? ", so they are damped" : ""),
			node->guid, 0);
}

static void add_flapping_link(const struct damping *damping, const struct history *link,
			      json_t *status)
{
	const struct subnet *subnet = damping->manager->published;
	json_t *problem =
		link->held ? status_add_problem(
				     status, LOG_LEVEL_WARNING, "link-damped",
				     "%s is flapping (%u returns), and is damped for %.0f s more%s",
				     link->label, link->returns,
				     (double)hold_left(damping, link) / SECONDS,
				     subnet && spot_routes(subnet, link->ends[0])
					     ? ", but is in use as the only way"
					     : "")
			   : status_add_problem(
				     status, LOG_LEVEL_WARNING, "link-flapping",
				     "%s has been flapping: it failed and returned %u times",
				     link->label, link->returns);

	problem_place(problem, link->ends[0].guid, link->ends[0].port);
	json_object_update_new(problem,
			       json_pack("{so si}", "peer_guid", json_guid(link->ends[1].guid),
					 "peer_port", link->ends[1].port));
}

static const struct node *cause_of(const struct damping *damping, const struct history *link)
{
	const struct node *cause = common_cause(damping, link->ends[0]);

	return cause ? cause : common_cause(damping, link->ends[1]);
}

static void add_status(void *state, json_t *status)
{
	const struct damping *damping = state;
	unsigned flapping = 0, held = 0;
	SCRATCH_MAP(named);

	VEC_FOREACH (link, &damping->links) {
		const struct node *cause = link->label ? cause_of(damping, link) : NULL;

		held += link->held;
		if (cause && !map_count(&named, cause->guid))
			add_flapping_switch(damping, cause, link, status);
		else if (!cause && link->label && ++flapping <= MAX_PROBLEMS)
			add_flapping_link(damping, link, status);
	}
	if (flapping > MAX_PROBLEMS)
		json_object_set_new(status_add_problem(status, LOG_LEVEL_WARNING, "link-flapping",
						       "%u more links are flapping; `ibfm "
						       "maintenance` lists them",
						       flapping - MAX_PROBLEMS),
				    "count", json_integer(flapping - MAX_PROBLEMS));
	json_object_set_new(status, "damped_links", json_integer(held));
}

void damping_each_cable(struct manager *manager,
			void (*visit)(void *context, struct spot end, unsigned returns),
			void *context)
{
	const struct damping *damping = manager_feature_state(manager, &damping_feature);

	VEC_FOREACH (link, &damping->links)
		if (link->label && !cause_of(damping, link))
			visit(context, link->ends[0], link->returns);
}

json_t *damping_list(struct manager *manager)
{
	const struct damping *damping = manager_feature_state(manager, &damping_feature);
	json_t *list = json_array();

	VEC_FOREACH (link, &damping->links)
		if (link->label)
			json_array_append_new(
				list,
				json_pack("{so so si si sI}", "link", json_text(link->label),
					  "node_guid", json_guid(link->ends[0].guid), "port",
					  link->ends[0].port, "returns", link->returns,
					  "held_seconds",
					  (json_int_t)howmany(hold_left(damping, link), SECONDS)));
	return list;
}

static bool covers(struct spot spot, const struct history *link)
{
	for (size_t i = 0; i < ARRAY_LENGTH(link->ends); i++)
		if (spot.guid == link->ends[i].guid &&
		    (!spot.port || spot.port == link->ends[i].port))
			return true;
	return false;
}

bool damping_holds(struct manager *manager, struct spot spot)
{
	const struct damping *damping = manager_feature_state(manager, &damping_feature);

	VEC_FOREACH (link, &damping->links)
		if (link->held && covers(spot, link))
			return true;
	return false;
}

void damping_forgive(struct manager *manager, struct spot spot)
{
	struct damping *damping = manager_feature_state(manager, &damping_feature);

	for (size_t i = damping->links.count; i-- > 0;)
		if (covers(spot, &damping->links.items[i]))
			forget(damping, i);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct damping *damping = state;
	SCRATCH_ARENA(arena);

	clear(damping);
	if (damping->manager->role != ROLE_MASTER)
		return;
	FOR_EACH_RECORD (struct stored_link, stored, damping->manager->records, &section, &arena)
		recall(damping, stored);
	timer_start(&damping->timer, 0);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	timer_start(&((struct damping *)state)->timer, 0);
}

static void init(void *state, struct manager *manager)
{
	struct damping *damping = state;

	timer_init(&damping->timer, manager->clock, review, damping);
}

static void stop(void *state)
{
	timer_stop(&((struct damping *)state)->timer);
}

const struct feature damping_feature = {
	.size = sizeof(struct damping),
	.init = init,
	.stop = stop,
	.destroy = clear,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.link_changed = link_changed,
	.prepare_plan = prepare_plan,
	.status = add_status,
	.sections = SECTIONS(&section),
};
