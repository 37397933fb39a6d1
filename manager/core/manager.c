#include "fabric/names.h"
#include "manager/core/cycle.h"

enum { LINK_LOG_BURST = 200 };

#define LINK_LOG_INTERVAL (100 * MILLISECONDS)

static void pass_trap(void *context, const uint8_t *notice, uint16_t source_lid)
{
	struct manager *manager = context;

	CALL_FEATURES(manager, trap, notice, source_lid);
}

static void pass_link_change(void *context, const struct port *a, const struct port *b, bool up)
{
	struct manager *manager = context;
	const struct fabric *live = sm_fabric(manager->sm);
	struct event event = {
		.level = up ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
		.kind = up ? "link-up" : "link-down",
		.node_guid = port_node(live, a)->guid,
		.port = a->number,
		.peer_guid = port_node(live, b)->guid,
	};

	if (rate_limit_allows(&manager->link_log_limit, clock_now(manager->clock),
			      LINK_LOG_INTERVAL, LINK_LOG_BURST))
		event_emit(&manager->events, event, "link %s: %s to %s", up ? "up" : "down",
			   port_label(live, a).text, port_label(live, b).text);
	CALL_FEATURES(manager, link_changed, a, b, up);
	cycle_changed(manager->cycle);
}

static bool some_feature_holds_links(void *context)
{
	const struct manager *manager = context;

	VEC_FOREACH (running, &manager->features)
		if (running->feature->holds_links && running->feature->holds_links(running->state))
			return true;
	return false;
}

static bool some_feature_recalls_name(void *context, const struct node *node, struct name *name)
{
	const struct manager *manager = context;

	VEC_FOREACH (running, &manager->features)
		if (running->feature->recall_name &&
		    running->feature->recall_name(running->state, node, name))
			return true;
	return false;
}

static void configure(struct manager *manager)
{
	const struct sweep_policy *sweep = &manager->policy->sweep;
	const struct virtual_ports_policy *virtual = &manager->policy->virtual_ports;

	mad_engine_configure(manager->engine,
			     &(struct mad_settings){ sweep->timeout, sweep->attempts, sweep->window,
						     sweep->window_per_node });
	sm_configure(manager->sm,
		     &(struct sm_settings){ sweep->period, sweep->backoff_max, sweep->audit_period,
					    manager->options.observe,
					    virtual->enabled	  ? VIRTUAL_PORTS_ON
					    : virtual->switch_off ? VIRTUAL_PORTS_OFF
								  : VIRTUAL_PORTS_WATCHED });
}

static void begin_term(struct manager *manager)
{
	versions_begin_term(&manager->versions,
			    random_next(&manager->random) ^ clock_wall(manager->clock));
}

struct manager *manager_create(const struct manager_options *options, struct error *error)
{
	if (!options->observe &&
	    !options->transport->ops->become_manager(options->transport, error))
		return NULL;

	struct manager *manager = NEW(struct manager);
	struct sm_listener listener = {
		.observed = cycle_observed,
		.applied = cycle_applied,
		.holds_links = some_feature_holds_links,
		.activating = cycle_activating,
		.trap = pass_trap,
		.link_changed = pass_link_change,
		.recall_name = some_feature_recalls_name,
		.context = manager,
	};

	manager->options = *options;
	manager->clock = options->clock;
	manager->workers = options->workers;
	manager->records = options->records;
	manager->random.state = options->seed;
	manager->policy = policy_retain(options->policy);
	manager->role = options->observe ? ROLE_OBSERVER : ROLE_DISCOVERING;
	manager->engine = mad_engine_create(options->transport, options->clock);
	manager->cycle = cycle_create(manager);
	manager->sm = sm_create(manager->engine, options->clock, &manager->events, &listener);
	configure(manager);
	for (const struct feature *const *feature = options->features; *feature; feature++)
		feature_declare_sections(*feature, manager->records);
	versions_init(&manager->versions, manager->records);
	begin_term(manager);
	for (const struct feature *const *feature = options->features; *feature; feature++)
		manager_add_feature(manager, *feature);
	return manager;
}

void manager_stop(struct manager *manager)
{
	if (manager->stopped)
		return;
	manager->stopped = true;
	mad_engine_allow_sets(manager->engine, false);
	CALL_FEATURES(manager, stop);
	sm_stop(manager->sm);
	cycle_stop(manager->cycle);
	mad_engine_stop(manager->engine);
}

void manager_destroy(struct manager *manager)
{
	manager_stop(manager);
	while (manager->features.count) {
		struct running_feature last = manager->features.items[--manager->features.count];

		if (last.feature->destroy)
			last.feature->destroy(last.state);
		records_unwatch(manager->records, last.state);
		if (last.feature->size)
			free(last.state);
	}
	records_unwatch(manager->records, &manager->versions);
	sm_destroy(manager->sm);
	cycle_destroy(manager->cycle);
	mad_engine_destroy(manager->engine);
	subnet_release(manager->published);
	policy_release(manager->policy);
	VEC_FREE(&manager->features);
	free(manager);
}

void feature_declare_sections(const struct feature *feature, struct records *records)
{
	for (const struct section *const *each = feature->sections; each && *each; each++)
		records_declare(records, *each);
}

void *manager_add_feature(struct manager *manager, const struct feature *feature)
{
	feature_declare_sections(feature, manager->records);

	void *state = feature->size ? xcalloc(1, feature->size) : manager;

	if (feature->size)
		*(struct manager **)state = manager;
	if (feature->init)
		feature->init(state, manager);
	VEC_PUSH(&manager->features, (struct running_feature){ feature, state });
	return state;
}

void *manager_feature_state(const struct manager *manager, const struct feature *feature)
{
	VEC_FOREACH (running, &manager->features)
		if (running->feature == feature)
			return running->state;
	return NULL;
}

const char *manager_role_name(enum manager_role role)
{
	static const char *const names[] = { "discovering", "standby", "master", "observer" };

	return names[role];
}

void manager_set_role(struct manager *manager, enum manager_role role)
{
	enum manager_role before = manager->role;

	if (role == before || before == ROLE_OBSERVER)
		return;
	manager->role = role;
	begin_term(manager);
	mad_engine_allow_sets(manager->engine, role == ROLE_MASTER);
	sm_set_master(manager->sm, role == ROLE_MASTER);
	if (role == ROLE_MASTER)
		sm_request_reregistration(manager->sm, PKEY_DEFAULT);
	cycle_role_changed(manager->cycle);
	CALL_FEATURES(manager, role_changed, before);
}

void manager_mend_merge(struct manager *manager, struct merge *merge)
{
	CALL_FEATURES(manager, merged, merge);
}

void manager_set_policy(struct manager *manager, struct policy *policy)
{
	struct policy *before = manager->policy;

	manager->policy = policy_retain(policy);
	configure(manager);
	CALL_FEATURES(manager, policy_changed, before);
	policy_release(before);
	manager_replan(manager);
}
