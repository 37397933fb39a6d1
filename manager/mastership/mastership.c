/* Ties the election to the manager's role, and reports on it. */
#include "manager/mastership/mastership.h"

#include "manager/mastership/meeting.h"
#include "manager/mastership/strangers.h"

/* How long a master may leave links unconfigured before a standby says so. */
#define NEGLECT_TIMEOUT (20 * SECONDS)

struct mastership {
	struct manager *manager;
	struct election *election;

	unsigned idle_links; /* up, but not Active */
	struct name first_idle_link;
	usec_t neglected_since;
};

struct election *mastership_election(const struct manager *manager)
{
	const struct mastership *mastership = manager_feature_state(manager, &mastership_feature);

	return mastership->election;
}

void mastership_each_sm_info(const struct manager *manager,
			     void (*visit)(void *context, const uint8_t *sm_info), void *context)
{
	const struct election *election = mastership_election(manager);
	struct manager_info own = election_own_info(election);
	uint8_t data[SMP_DATA_BYTES];

	manager_info_write(data, &own, true);
	visit(context, data);
	VEC_FOREACH (each, &election->peers.all) {
		manager_info_write(data, &(*each)->info, true);
		if ((*each)->heard)
			visit(context, data);
	}
}

static void on_state_changed(void *context, UNUSED enum election_state before)
{
	static const enum manager_role roles[] = {
		[ELECTION_DISCOVERING] = ROLE_DISCOVERING, [ELECTION_STANDBY] = ROLE_STANDBY,
		[ELECTION_MASTER] = ROLE_MASTER,	   [ELECTION_CONFIRMING] = ROLE_MASTER,
		[ELECTION_CONTESTED] = ROLE_MASTER,	   [ELECTION_HANDING_OVER] = ROLE_STANDBY,
		[ELECTION_NOT_ACTIVE] = ROLE_STANDBY,	   [ELECTION_OBSERVING] = ROLE_OBSERVER,
	};
	struct mastership *mastership = context;

	replication_follow_election(mastership->manager);
	manager_set_role(mastership->manager, roles[mastership->election->state]);
}

static bool has_caught_up(void *context, const struct peer *peer)
{
	const struct mastership *mastership = context;

	return replication_caught_up(mastership->manager, peer);
}

static bool isolates(void *context)
{
	return ((struct mastership *)context)->manager->isolates_tenants;
}

static bool allows(void *context, const struct peer *peer)
{
	return stranger_is_allowed(((struct mastership *)context)->manager, peer);
}

static bool answer(void *context, uint32_t modifier, uint8_t *data)
{
	return meeting_answer(((struct mastership *)context)->manager, modifier, data);
}

static void configure(void *state, UNUSED const struct policy *before)
{
	struct mastership *mastership = state;
	const struct policy *policy = mastership->manager->policy;
	int priority = mastership->manager->options.priority;

	election_configure(
		mastership->election,
		&(struct election_settings){
			.priority = priority < 0 ? policy->mastership.priority : (unsigned)priority,
			.sm_key = policy->keys.sm_key.value,
			.grace = policy->mastership.grace,
		});
}

static void published(void *state, UNUSED const struct subnet *before)
{
	struct mastership *mastership = state;
	const struct manager *manager = mastership->manager;
	const struct fabric *fabric = manager->published->fabric;

	mastership->idle_links = 0;
	if (manager->role != ROLE_MASTER)
		VEC_FOREACH (port, &fabric->ports)
			if (port->peer < port_index(fabric, port) &&
			    MIN(port->state, port_peer(fabric, port)->state) != PORT_ACTIVE &&
			    !mastership->idle_links++)
				mastership->first_idle_link = port_label(fabric, port);
	if (!mastership->idle_links)
		mastership->neglected_since = 0;
	else if (!mastership->neglected_since)
		mastership->neglected_since = clock_now(manager->clock);
}

static void report_on_master(const struct mastership *mastership, json_t *status)
{
	const struct peer *master = election_master(mastership->election);
	const struct fabric *fabric = sm_fabric(mastership->manager->sm);
	usec_t now = clock_now(mastership->manager->clock);

	if (!master) {
		if (mastership->manager->role == ROLE_OBSERVER && mastership->manager->published &&
		    peers_all_checked(&mastership->election->peers))
			status_add_problem(status, LOG_LEVEL_ERROR, "no-master",
					   "no manager is master of this subnet");
		return;
	}
	json_object_set_new(
		status, "master",
		json_pack("{so so si}", "name",
			  json_text(node_name(fabric, port_node(fabric, peer_port(master))).text),
			  "guid", json_guid(master->info.guid), "priority", master->info.priority));
	if (master->silent_since)
		status_add_problem(status, LOG_LEVEL_WARNING, "master-silent",
				   "the master at %s has not answered for %d s",
				   peer_label(master).text,
				   (int)((now - master->silent_since) / SECONDS));
	if (mastership->idle_links)
		status_add_problem(status,
				   now - mastership->neglected_since < NEGLECT_TIMEOUT
					   ? LOG_LEVEL_WARNING
					   : LOG_LEVEL_ERROR,
				   "master-idle",
				   "the master at %s has not made %u links Active, among them %s",
				   peer_label(master).text, mastership->idle_links,
				   mastership->first_idle_link.text);
}

static void add_status(void *state, json_t *status)
{
	const struct mastership *mastership = state;
	const struct election *election = mastership->election;
	unsigned standbys = 0;

	json_object_set_new(status, "priority", json_integer(election->settings.priority));
	VEC_FOREACH (each, &election->peers.all) {
		standbys +=
			election_can_succeed(election, *each) && !election_bars(election, *each);
		if (election_key_differs(election, *each))
			status_add_problem(status, LOG_LEVEL_ERROR, "sm-key-differs",
					   "the manager at %s has another SM_Key",
					   peer_label(*each).text);
	}
	if (mastership->manager->role == ROLE_MASTER)
		json_object_set_new(status, "standbys", json_integer(standbys));
	else
		report_on_master(mastership, status);
	strangers_add_status(mastership->manager, status);
	if (election->state == ELECTION_CONTESTED)
		status_add_problem(
			status, LOG_LEVEL_ERROR, "two-masters",
			"there is a second master; nothing is written until it gives way");
	if (election->state == ELECTION_NOT_ACTIVE)
		status_add_problem(
			status, LOG_LEVEL_WARNING, "disabled",
			"the master has disabled this manager, so it would not take over");
	if (election->in_reserve)
		status_add_problem(status, LOG_LEVEL_INFO, "in-reserve",
				   "handed over for maintenance; `ibfm handover --end` ends that");
}

static void init(void *state, struct manager *manager)
{
	struct mastership *mastership = state;
	struct election_listener listener = { on_state_changed, has_caught_up, isolates,
					      allows,		answer,	       mastership };

	mastership->election =
		election_create(manager->sm, manager->engine, manager->clock, &manager->events,
				&listener, manager->options.observe);
	configure(mastership, NULL);
}

static void stop(void *state)
{
	election_stop(((struct mastership *)state)->election);
}

static void destroy(void *state)
{
	struct mastership *mastership = state;

	election_destroy(mastership->election);
}

static void observed(void *state)
{
	election_observed(((struct mastership *)state)->election);
}

static void trap(void *state, const uint8_t *notice, uint16_t source_lid)
{
	election_trap(((struct mastership *)state)->election, notice, source_lid);
}

static void planned(void *state, UNUSED const struct plan *plan, UNUSED const struct error *error)
{
	election_before_writing(((struct mastership *)state)->election);
}

const struct feature mastership_feature = {
	.size = sizeof(struct mastership),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.policy_changed = configure,
	.observed = observed,
	.trap = trap,
	.planned = planned,
	.published = published,
	.status = add_status,
};
