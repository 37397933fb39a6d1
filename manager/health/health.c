/* Link health: has the counters read, has them assessed on a worker, and tells what that found in
 * the status and as events. A standby leaves the reading to its master. */
#include "manager/health/health.h"

#include "base/rate_limit.h"
#include "manager/health/findings.h"
#include "manager/health/hardware.h"
#include "manager/health/inventory.h"
#include "manager/health/problems.h"
#include "manager/health/totals.h"

/* How long a master's plan, which is published more than once, gets to come up before a look. */
#define ASSESSMENT_DELAY (2 * SECONDS)
#define TRAP_READ_INTERVAL SECONDS
/* Beyond these, a change that has not been assessed, or a pass that is overdue, leaves a doubt. */
#define CHANGE_PATIENCE (5 * SECONDS)
#define PASS_PATIENCE (30 * SECONDS)

enum {
	TRAP_LINK_INTEGRITY = 129,
	TRAP_FLOW_WATCHDOG = 131,
	TRAP_NUMBER_AT = 4,
	TRAP_READ_BURST = 8
};

struct health {
	struct manager *manager;
	struct poller *poller;
	struct totals totals;
	struct health_listener listener;
	struct rate_limit trap_reads;
	struct timer due;
	bool stopped, assessing, due_again;
	struct assessment *latest; /* NULL until there is one in this role */
	uint64_t assessments;
	usec_t pass_ended_at; /* the last pass that `latest` took in, or 0 */
	/* The first loss of a link that has not been published, or else assessed; or 0. */
	usec_t unpublished_since, unassessed_since;

	struct job job;
	struct survey *survey; /* the job's input, with the next three */
	struct stocktaking *stocktaking;
	struct assessment *before;
	usec_t survey_pass_ended_at;
	struct assessment *result;
	bool role_changed; /* since the job began */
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

bool health_find_missing(struct manager *manager, const char *text, struct absence *absence)
{
	const struct assessment *latest = health_assessment(manager);

	return latest && absence_find(latest->census, text, absence);
}

bool health_is_judged_here(struct manager *manager, struct error *error)
{
	if (!manager_judges_health(manager))
		return FAIL(error,
			    "a manager whose role is %s does not judge the fabric; ask the "
			    "master, which `ibfm status` names",
			    manager_role_name(manager->role));
	return health_assessment(manager) ||
	       FAIL(error, "ibfmd has not looked at the fabric yet; see `ibfm status`");
}

bool health_is_complete(struct manager *manager)
{
	const struct health *health = health_of(manager);

	return health->latest && (health->pass_ended_at || !manager->policy->health.enabled);
}

struct health_view health_view_take(struct manager *manager)
{
	return (struct health_view){ health_survey(manager),
				     census_retain(health_assessment(manager)->census),
				     manager->policy->health.forget_missing };
}

void health_view_complete(struct health_view *view)
{
	struct census *before = view->census;

	if (before->subnet == view->survey->subnet)
		return;
	view->census = census_take(before, view->survey->subnet, view->survey->wall,
				   &(struct census_rules){ view->forget_after });
	census_release(before);
}

void health_view_free(struct health_view *view)
{
	survey_destroy(view->survey);
	census_release(view->census);
}

uint64_t health_assessments(struct manager *manager)
{
	return health_of(manager)->assessments;
}

void health_forget_node(struct manager *manager, uint64_t guid)
{
	totals_forget(&health_of(manager)->totals, guid);
}

void health_set_listener(struct manager *manager, struct health_listener listener)
{
	health_of(manager)->listener = listener;
}

static void run_assessment(struct job *job)
{
	struct health *health = CONTAINER_OF(job, struct health, job);
	struct survey *survey = health->survey;

	health->result =
		assess(survey, stocktaking_run(health->stocktaking, survey->subnet, survey->wall),
		       health->before);
	survey_destroy(survey);
}

static void assess_within(struct health *health, usec_t delay)
{
	if (!health->stopped)
		timer_start_within(&health->due, delay);
}

uint64_t health_assess_soon(struct manager *manager)
{
	struct health *health = health_of(manager);

	assess_within(health, 0);
	return health->assessments + health->assessing + 1;
}

static void finish_assessment(struct job *job)
{
	struct health *health = CONTAINER_OF(job, struct health, job);
	struct manager *manager = health->manager;

	stocktaking_end(health->stocktaking);
	assessment_destroy(health->before);
	health->assessing = false;
	health->latest = health->role_changed ? NULL : health->result;
	if (health->due_again)
		assess_within(health, 0);
	if (health->role_changed)
		assessment_destroy(health->result);
	if (health->role_changed || health->stopped)
		return;
	health->assessments++;
	health->pass_ended_at = health->survey_pass_ended_at;
	if (health->latest->census->subnet == manager->published)
		health->unassessed_since = 0;
	findings_tell(manager, health->latest);
	findings_drain(manager, health->latest);
	totals_store(&health->totals);
	problems_review_soon(manager);
	if (health->listener.assessed)
		health->listener.assessed(health->listener.context);
}

/* Until it has a plan, a new master's fabric is only what it saw as a standby. */
static void on_due(void *context)
{
	struct health *health = context;
	struct manager *manager = health->manager;

	health->due_again = health->assessing;
	if (health->assessing || !manager->published || manager->role == ROLE_DISCOVERING ||
	    (manager->role == ROLE_MASTER && !manager->plan))
		return;
	/* The loss of a link that no plan used leads to nothing new. */
	if (manager_settled(manager))
		health->unpublished_since = 0;
	health->assessing = true;
	health->role_changed = false;
	health->survey = health_survey(manager);
	health->stocktaking = stocktaking_begin(manager);
	health->before = health->latest;
	health->survey_pass_ended_at = poller_totals(health->poller)->ended_at;
	health->job = (struct job){ run_assessment, finish_assessment };
	workers_submit(manager->workers, &health->job);
}

static void on_read(void *context)
{
	assess_within(context, 0);
}

/* A switch sends no trap for a port that is disabled by a Set, and the host behind it cannot. */
static void on_missed(void *context, const struct fabric *fabric, const struct node *node)
{
	struct sm *sm = ((struct health *)context)->manager->sm;

	FOR_EACH_PORT (port, fabric, node)
		if (port_is_host(fabric, port))
			sm_recheck_port(sm, port_node(fabric, port_peer(fabric, port))->guid,
					port_peer(fabric, port)->number);
}

static void on_rise(void *context, uint64_t guid, unsigned port, const struct rises *rises,
		    usec_t last_read_at)
{
	const struct health *health = context;
	const struct clock *clock = health->manager->clock;
	usec_t wall = clock_wall(clock);

	if (health->listener.rose)
		health->listener.rose(
			health->listener.context, guid, port, rises,
			last_read_at
				? wall - (clock_now(clock) - last_read_at)
				: MAX(MIN(totals_current_at(&health->totals), wall), wall - HOUR));
}

static void on_new_node(void *context, uint64_t guid, struct node_counters *counters)
{
	totals_recall(&((struct health *)context)->totals, guid, counters);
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
				       &(struct poller_listener){ should_yield, on_read, on_missed,
								  on_rise, on_new_node, health });
	totals_init(&health->totals, manager, health->poller);
	timer_init(&health->due, manager->clock, on_due, health);
	configure(health);
}

static void stop(void *state)
{
	struct health *health = state;

	health->stopped = true;
	timer_stop(&health->due);
	timer_stop(&health->totals.next_turn);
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
	struct health *health = state;

	if (!health->assessing)
		assessment_destroy(health->latest);
	health->latest = NULL;
	health->role_changed = true;
	health->pass_ended_at = health->unpublished_since = health->unassessed_since = 0;
	health->totals.noted_at = 0;
	poller_set_subnet(health->poller, NULL);
	configure(health);
	assess_within(health, 0);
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

	if (!health->unassessed_since)
		health->unassessed_since = health->unpublished_since;
	health->unpublished_since = 0;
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
	if (!health->unpublished_since)
		health->unpublished_since = clock_now(health->manager->clock);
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

static void add_doubts(const struct health *health, json_t *status)
{
	const struct poller_totals *totals = poller_totals(health->poller);
	usec_t now = clock_now(health->manager->clock), age = now - health->pass_ended_at;
	usec_t changed_at =
		health->unassessed_since ? health->unassessed_since : health->unpublished_since;

	if (!health->latest)
		status_add_doubt(status, "the fabric has not been brought up or seen yet");
	else if (!health->manager->policy->health.enabled)
		status_add_doubt(status, "no counters are read, since health.enabled is false");
	else if (!health->pass_ended_at)
		status_add_doubt(status, "the first pass over the counters has not ended");
	else if (age > 2 * (totals->rest + totals->last_duration) + PASS_PATIENCE)
		status_add_doubt(status, "the last pass over the counters is overdue");
	else if (health->latest->nodes_unread)
		status_add_doubt(status, "the counters of %u new nodes have not been read yet",
				 health->latest->nodes_unread);
	if (health->latest && changed_at && now - changed_at > CHANGE_PATIENCE &&
	    (health->unassessed_since || !manager_settled(health->manager)))
		status_add_doubt(status, "links have gone down, and what is left is not known yet");
}

static void add_status(void *state, json_t *status)
{
	const struct health *health = state;
	const struct assessment *latest = health->latest;
	const struct poller_totals *totals = poller_totals(health->poller);

	if (manager_judges_health(health->manager))
		add_doubts(health, status);
	if (!latest)
		return;
	findings_add_problems(latest, status);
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
	.sections = SECTIONS(&totals_section, &totals_time_section),
};
