/* Link health: has the counters read, has them assessed on a worker, and tells what that found in
 * the status and as events. A standby leaves the reading to its master. */
#include "manager/health/health.h"

#include "base/rate_limit.h"
#include "manager/commands/dispatch.h"
#include "manager/health/hardware.h"

#include <inttypes.h>

/* How long a master's plan, which is published more than once, gets to come up before a look. */
#define ASSESSMENT_DELAY (2 * SECONDS)
#define TRAP_READ_INTERVAL SECONDS

enum {
	TRAP_LINK_INTEGRITY = 129,
	TRAP_FLOW_WATCHDOG = 131,
	TRAP_NUMBER_AT = 4,
	TRAP_READ_BURST = 8
};

struct health {
	struct manager *manager;
	struct poller *poller;
	struct rate_limit trap_reads;
	struct timer due;
	bool stopped, assessing, due_again;
	struct assessment *latest;

	struct job job;
	struct survey *survey; /* the job's input, with `latest` */
	usec_t forget_after;
	struct assessment *result;
};

static struct health *health_of(struct manager *manager)
{
	return manager_feature_state(manager, &health_feature);
}

struct survey *health_survey(struct manager *manager)
{
	if (!manager->published)
		return NULL;

	struct survey *survey = poller_survey(health_poller(manager), manager->published,
					      &manager->policy->health.limits);
	survey->hardware = manager_hardware(manager);
	return survey;
}

struct poller *health_poller(struct manager *manager)
{
	return health_of(manager)->poller;
}

const struct assessment *health_assessment(struct manager *manager)
{
	return health_of(manager)->latest;
}

/* The command refuses what would cut anyone off. */
static void drain(struct manager *manager, const struct finding *finding)
{
	manager_order(
		manager, "drain",
		json_pack("{so ss}", "place",
			  json_sprintf("0x%016" PRIx64 ":%u", finding->node_guid, finding->port),
			  "reason", "too many errors"),
		"ibfmd", "a link with errors was not drained");
}

static void drain_within_budget(struct manager *manager, const struct assessment *assessment)
{
	unsigned drained = assessment->links_drained, budget = manager->policy->health.drain_budget;

	VEC_FOREACH (finding, &assessment->findings) {
		if (!budget || manager->role != ROLE_MASTER || finding->severity != LOG_LEVEL_ERROR)
			return;
		if (finding->trouble != TROUBLE_LINK_ERRORS || !finding->is_news ||
		    !finding->text || !finding->between_switches ||
		    (fabric_port(assessment->subnet->fabric, finding->index)->avoid &
		     AVOID_DRAINED))
			continue;
		if (drained++ < budget)
			drain(manager, finding);
		else
			log_warning("not drained, since the budget of %u is spent: %s", budget,
				    finding->text);
	}
}

static void tell_news(struct manager *manager, const struct assessment *assessment)
{
	unsigned untold[TROUBLES] = { 0 };

	VEC_FOREACH (finding, &assessment->findings) {
		struct event event = { finding->severity, trouble_kind(finding->trouble),
				       finding->node_guid, finding->port, finding->peer_guid };

		if (finding->is_news && finding->text)
			event_emit(&manager->events, event, "%s", finding->text);
		else
			untold[finding->trouble] += finding->is_news;
	}
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (untold[trouble])
			event_emit(&manager->events,
				   (struct event){ LOG_LEVEL_WARNING, trouble_kind(trouble) },
				   "and %u more of the kind %s", untold[trouble],
				   trouble_kind(trouble));
}

static void run_assessment(struct job *job)
{
	struct health *health = CONTAINER_OF(job, struct health, job);

	health->result = assess(health->survey, health->latest, health->forget_after);
	survey_destroy(health->survey);
}

static void assess_within(struct health *health, usec_t delay)
{
	if (!health->stopped)
		timer_start_within(&health->due, delay);
}

static void finish_assessment(struct job *job)
{
	struct health *health = CONTAINER_OF(job, struct health, job);

	assessment_destroy(health->latest);
	health->latest = health->result;
	health->assessing = false;
	if (health->stopped)
		return;
	tell_news(health->manager, health->latest);
	drain_within_budget(health->manager, health->latest);
	if (health->due_again)
		assess_within(health, 0);
}

static void on_due(void *context)
{
	struct health *health = context;
	struct manager *manager = health->manager;

	health->due_again = health->assessing;
	if (health->assessing || !manager->published)
		return;
	health->assessing = true;
	health->survey = health_survey(manager);
	health->forget_after = manager->policy->health.forget_missing;
	health->job = (struct job){ run_assessment, finish_assessment };
	workers_submit(manager->workers, &health->job);
}

static void on_read(void *context)
{
	assess_within(context, 0);
}

static bool should_yield(void *context)
{
	const struct manager *manager = ((struct health *)context)->manager;

	return manager->role == ROLE_MASTER && !manager_settled(manager);
}

static void configure(struct health *health)
{
	const struct manager *manager = health->manager;
	const struct health_policy *policy = &manager->policy->health;
	bool is_master = manager->role == ROLE_MASTER;
	struct poller_settings settings = {
		.enabled = policy->enabled && !health->stopped &&
			   (is_master || manager->role == ROLE_OBSERVER),
		.clears = policy->clear_counters && is_master,
		.interval = policy->interval,
	};

	poller_configure(health->poller, &settings);
}

static void init(void *state, struct manager *manager)
{
	struct health *health = state;

	health->poller = poller_create(manager->engine, manager->clock,
				       &(struct poller_listener){ should_yield, on_read, health });
	timer_init(&health->due, manager->clock, on_due, health);
	configure(health);
}

static void stop(void *state)
{
	struct health *health = state;

	health->stopped = true;
	timer_stop(&health->due);
	configure(health);
}

static void destroy(void *state)
{
	struct health *health = state;

	timer_stop(&health->due);
	poller_destroy(health->poller);
	assessment_destroy(health->latest);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	configure(state);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	configure(state);
	assess_within(state, 0);
}

/* A master's ports cannot be asked until they are Active. */
static void published(void *state, UNUSED const struct subnet *before)
{
	struct health *health = state;
	bool is_master = health->manager->role == ROLE_MASTER;

	if (!is_master)
		poller_set_subnet(health->poller, health->manager->published);
	assess_within(health, is_master ? ASSESSMENT_DELAY : 0);
}

static void subnet_up(void *state)
{
	struct health *health = state;

	poller_set_subnet(health->poller, health->manager->published);
	assess_within(health, 0);
}

static void link_changed(void *state, const struct port *a, const struct port *b, bool up)
{
	struct health *health = state;
	const struct fabric *fabric = sm_fabric(health->manager->sm);

	if (up)
		return;
	poller_note_down(health->poller, port_node(fabric, a)->guid, a->number);
	poller_note_down(health->poller, port_node(fabric, b)->guid, b->number);
}

/* These traps say that a port's errors have passed a threshold of its own. */
static void trap(void *state, const uint8_t *notice, uint16_t source_lid)
{
	struct health *health = state;
	const struct subnet *subnet = health->manager->published;
	uint16_t number = get_be16(notice + TRAP_NUMBER_AT);
	uint32_t port = subnet ? subnet_port_by_lid(subnet, source_lid) : NO_INDEX;

	if (number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_WATCHDOG && port != NO_INDEX &&
	    rate_limit_allows(&health->trap_reads, clock_now(health->manager->clock),
			      TRAP_READ_INTERVAL, TRAP_READ_BURST))
		poller_read_node(health->poller,
				 port_node(subnet->fabric, fabric_port(subnet->fabric, port))->guid,
				 NULL, NULL);
}

static void add_problems(const struct assessment *assessment, json_t *status)
{
	json_t *problems = json_object_get(status, "problems");

	VEC_FOREACH (finding, &assessment->findings) {
		if (!finding->is_shown)
			continue;
		status_add_problem(status, finding->severity, trouble_kind(finding->trouble), "%s",
				   finding->text);
		json_object_update_new(
			json_array_get(problems, json_array_size(problems) - 1),
			json_pack("{so si so}", "guid", json_guid(finding->node_guid), "port",
				  finding->port, "peer_guid", json_guid(finding->peer_guid)));
	}
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (assessment->counts[trouble] > FINDINGS_SHOWN)
			status_add_problem(status, LOG_LEVEL_WARNING, trouble_kind(trouble),
					   "and %u more of the kind %s",
					   assessment->counts[trouble] - FINDINGS_SHOWN,
					   trouble_kind(trouble));
}

static void add_status(void *state, json_t *status)
{
	const struct health *health = state;
	const struct assessment *latest = health->latest;
	const struct poller_totals *totals = poller_totals(health->poller);

	if (!latest)
		return;
	add_problems(latest, status);
	json_object_set_new(status, "counters",
			    json_pack("{sI sf si si si}", "passes", (json_int_t)totals->passes,
				      "last_pass_seconds", (double)totals->last_duration / SECONDS,
				      "ports_read", latest->ports_read, "ports_with_errors",
				      latest->ports_with_errors, "nodes_unanswered",
				      latest->nodes_unanswered));
}

const struct feature health_feature = {
	.size = sizeof(struct health),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.trap = trap,
	.link_changed = link_changed,
	.published = published,
	.subnet_up = subnet_up,
	.status = add_status,
};
