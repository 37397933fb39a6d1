/* Observe, plan, verify, apply, publish.
 *
 * One plan runs at a time. Whatever changes meanwhile only marks the next as due, so
 * events merge. */
#include "manager/core/cycle.h"

#include "fabric/names.h"
#include "manager/core/pacing.h"
#include "policy/bindings.h"

#include <string.h>

/* While changes keep coming, SUBNET UP is still logged this often. */
#define LONGEST_WAIT_FOR_CALM (10 * SECONDS)

/* Before one plan, while no switch arrives. Some tables may never be within reach. */
enum { MOST_ADOPTIONS = 3 };

enum cycle_phase { IDLE, READING_TABLES, PLANNING, APPLYING };

struct cycle {
	struct manager *manager;
	enum cycle_phase phase;
	struct timer wake;
	struct pacing pacing;
	struct readiness *readiness;
	bool observed;	   /* the sm has seen the whole fabric since this became master */
	bool role_changed; /* since the running plan was started, which makes that void */

	/* What is asked for. */
	bool replan, reroute, rebalance, read_tables;
	/* The sm's counts of changes, as of the last plan and of what is published. */
	uint64_t planned_generation, planned_news, planned_details, published_details;

	unsigned adoptions;	   /* how often tables were read for the plan that is due */
	uint32_t adopted_at_epoch; /* switches that have returned since then must be read again */
	bool rebalancing;
	struct plan *applying, *applied, *published_plan;
	struct subnet *outcome; /* of an apply that has ended whole, until it is published */
	bool is_settled;	/* the last plan that was begun has been applied whole */
	bool up_is_due;
	usec_t unannounced_since; /* when the first plan after the last SUBNET UP was in place,
				   * or 0 */
	struct error obstacle;

	struct progress progress;
	uint64_t attempted; /* the last change that the running plan, or else the last, took in */
	uint64_t blocked;   /* the last change that the obstacle was found with */
	uint64_t written;   /* applied, but for what features still have to do */
};

static void wake_soon(struct cycle *cycle)
{
	if (!cycle->manager->stopped)
		timer_start_within(&cycle->wake, 0);
}

static void publish(struct cycle *cycle, struct subnet *subnet)
{
	struct manager *manager = cycle->manager;
	struct subnet *before = manager->published;

	/* A plan has the operator's names already. Nobody else holds an observed subnet yet. */
	if (manager->role != ROLE_MASTER)
		name_map_apply(&manager->policy->name_map, subnet->fabric);
	manager->published = subnet;
	CALL_FEATURES(manager, published, before);
	subnet_release(before);
}

static bool plan_is_due(const struct cycle *cycle)
{
	return cycle->replan || cycle->reroute ||
	       cycle->planned_generation != sm_generation(cycle->manager->sm);
}

static bool some_feature_is_busy(const struct manager *manager)
{
	VEC_FOREACH (running, &manager->features)
		if (running->feature->busy && running->feature->busy(running->state))
			return true;
	return false;
}

static bool some_feature_holds_plan(const struct manager *manager)
{
	VEC_FOREACH (running, &manager->features)
		if (running->feature->holds_plan && running->feature->holds_plan(running->state))
			return true;
	return false;
}

static void announce_if_up(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	usec_t waited = clock_now(manager->clock) - cycle->unannounced_since;

	if (!cycle->up_is_due || some_feature_is_busy(manager))
		return;
	if (waited < LONGEST_WAIT_FOR_CALM && (plan_is_due(cycle) || sm_observing(manager->sm))) {
		timer_start_within(&cycle->wake, LONGEST_WAIT_FOR_CALM - waited);
		return;
	}
	cycle->up_is_due = false;
	cycle->unannounced_since = 0;
	announce_subnet_up(manager);
	CALL_FEATURES(manager, subnet_up);
}

static void set_obstacle(struct cycle *cycle, const struct error *error, bool is_failure)
{
	struct manager *manager = cycle->manager;

	if (strcmp(cycle->obstacle.text, error->text) != 0)
		event_emit(&manager->events,
			   (struct event){ is_failure ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
					   is_failure ? "no-plan" : "no-link" },
			   "%s", error->text);
	cycle->obstacle = *error;
	cycle->blocked = cycle->attempted;
	cycle->up_is_due = false;
	cycle->unannounced_since = 0;
	if (is_failure)
		CALL_FEATURES(manager, planned, NULL, error);
}

static void plan_done(struct planning *planning)
{
	struct manager *manager = planning->manager;
	struct cycle *cycle = manager->cycle;
	struct plan *plan = planning->plan;

	cycle->phase = IDLE;
	wake_soon(cycle);
	readiness_take_back(cycle->readiness, planning->input.groundwork);
	if (manager->stopped || cycle->role_changed) {
		plan_destroy(plan);
		return;
	}
	if (!plan) {
		error_set(&planning->error, "nothing is written, for there is no valid plan: %s",
			  planning->error.text);
		set_obstacle(cycle, &planning->error, true);
		return;
	}
	cycle->obstacle.text[0] = '\0';
	cycle->progress.planned = cycle->attempted;
	cycle->phase = APPLYING;
	cycle->applying = plan;
	announce_plan(manager, plan, cycle->applied);
	CALL_FEATURES(manager, planned, plan, NULL);
	if (plan->settled)
		sm_apply_routes(manager->sm, plan->subnet, &plan->reroute.order.writes,
				cycle->planned_generation);
	else
		sm_apply(manager->sm, plan->subnet, &plan->reroute.order.writes);
}

void cycle_activating(void *context)
{
	struct manager *manager = context;
	struct cycle *cycle = manager->cycle;

	plan_destroy(cycle->published_plan);
	manager->plan = cycle->published_plan = plan_retain(cycle->applying);
	publish(cycle, subnet_retain(cycle->applying->subnet));
}

/* The routes that a plan remembers are out of date once another master has written its own. */
static void forget_plan(struct cycle *cycle)
{
	cycle->is_settled = false;
	plan_destroy(cycle->applied);
	cycle->applied = NULL;
}

/* `outcome` is NULL unless the plan was applied whole, and is taken over. */
static void end_apply(struct cycle *cycle, struct subnet *outcome)
{
	struct manager *manager = cycle->manager;
	struct plan *plan = cycle->applying;

	cycle->phase = IDLE;
	cycle->applying = NULL;
	cycle->outcome = NULL;
	plan_destroy(cycle->applied);
	cycle->applied = plan;
	wake_soon(cycle);
	cycle->rebalance |= cycle->rebalancing && !outcome;
	if (cycle->role_changed)
		forget_plan(cycle);
	if (!outcome || cycle->role_changed) {
		subnet_release(outcome);
		return;
	}
	cycle->replan |= reroute_owes_balance(&plan->reroute) && !manager->frozen;
	cycle->written = cycle->attempted;
	cycle->up_is_due = cycle->is_settled = true;
	readiness_follow(cycle->readiness, plan);
	if (!cycle->unannounced_since)
		cycle->unannounced_since = clock_now(manager->clock);
	plan_destroy(cycle->published_plan);
	manager->plan = cycle->published_plan = plan_retain(plan);
	publish(cycle, outcome);
}

void cycle_applied(void *context, bool whole)
{
	struct manager *manager = context;
	struct cycle *cycle = manager->cycle;
	struct subnet *subnet = cycle->applying->subnet;

	if (!whole || cycle->role_changed) {
		end_apply(cycle, whole ? subnet_retain(subnet) : NULL);
		return;
	}
	cycle->published_details = sm_detail_generation(manager->sm);
	if (cycle->planned_details == cycle->published_details) {
		end_apply(cycle, subnet_retain(subnet));
		return;
	}
	/* Copying a large fabric and publishing it take a turn of the loop each. */
	cycle->outcome = sm_refreshed(manager->sm, subnet);
	wake_soon(cycle);
}

/* Alone, the manager keeps its last plan, so that no route moves when its link returns. */
static bool is_cut_off(struct cycle *cycle, const struct fabric *snapshot)
{
	const struct port *own = fabric_port(snapshot, snapshot->manager_port);
	bool has_link = own->state != PORT_DOWN;
	struct error error;

	if (port_is_end(snapshot, own))
		return false;
	error_set(&error,
		  has_link ? "%s cannot be brought up: it or its neighbour is unresponsive"
			   : "%s has no link; waiting for one",
		  port_label(snapshot, own).text);
	set_obstacle(cycle, &error, has_link);
	return true;
}

/* Whether the plan that is due has nothing to take in but lost switches and cables between them,
 * and what bears on routes alone. */
static bool has_only_lost(const struct cycle *cycle)
{
	const struct manager *manager = cycle->manager;
	struct subnet *installed = sm_installed(manager->sm);
	bool only_lost = cycle->is_settled && installed == cycle->applied->subnet &&
			 !cycle->replan && cycle->planned_news == sm_news(manager->sm) &&
			 (cycle->reroute || cycle->attempted == cycle->progress.stored);

	subnet_release(installed);
	VEC_FOREACH (running, &manager->features)
		if (only_lost && running->feature->unsettles_plan)
			only_lost = !running->feature->unsettles_plan(running->state);
	return only_lost;
}

static void start_plan(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	struct fabric *remainder =
		has_only_lost(cycle) ? sm_remainder(manager->sm, cycle->applied->subnet->fabric)
				     : NULL;
	struct fabric *snapshot = remainder ? remainder : sm_snapshot(manager->sm);

	pacing_plan_starts(&cycle->pacing, clock_now(manager->clock));
	cycle->planned_generation = sm_generation(manager->sm);
	cycle->planned_news = sm_news(manager->sm);
	cycle->planned_details = sm_detail_generation(manager->sm);
	cycle->attempted = cycle->progress.stored;
	cycle->role_changed = cycle->is_settled = false;
	cycle->rebalancing = cycle->rebalance;
	cycle->replan = cycle->reroute = cycle->rebalance = cycle->up_is_due = false;
	cycle->adoptions = 0;
	if (snapshot->manager_port == NO_INDEX || is_cut_off(cycle, snapshot)) {
		fabric_destroy(snapshot);
		return;
	}

	struct plan_input given = { snapshot, .settled = remainder ? cycle->applied : NULL,
				    .groundwork = readiness_lend(cycle->readiness) };
	struct planning *planning =
		planning_prepare(manager, given, manager->records, cycle->applied);
	planning->input.from_scratch |= cycle->rebalancing;
	planning->done = plan_done;
	cycle->phase = PLANNING;
	planning_start(planning);
}

static void tables_read(void *context, struct subnet *installed)
{
	struct cycle *cycle = context;
	struct manager *manager = cycle->manager;

	cycle->phase = IDLE;
	wake_soon(cycle);
	if (manager->role == ROLE_MASTER) {
		subnet_release(installed);
		return;
	}
	manager->tables_read = true;
	publish(cycle, installed);
}

static void lead(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;

	announce_if_up(cycle);
	if (!plan_is_due(cycle)) {
		/* Whatever has been committed since the last plan called for no other. */
		cycle->attempted = cycle->progress.stored;
		if (cycle->obstacle.text[0])
			cycle->blocked = cycle->attempted;
		else
			cycle->progress.planned = cycle->written = cycle->attempted;
		if (manager->plan && !cycle->obstacle.text[0] &&
		    cycle->published_details != sm_detail_generation(manager->sm)) {
			cycle->published_details = sm_detail_generation(manager->sm);
			publish(cycle, sm_refreshed(manager->sm, manager->published));
		}
		return;
	}
	if (some_feature_holds_plan(manager))
		return;

	usec_t wait = pacing_wait(&cycle->pacing, clock_now(manager->clock), manager->sm);
	if (wait > 0) {
		timer_start_within(&cycle->wake, wait);
	} else if ((cycle->adoptions < MOST_ADOPTIONS ||
		    cycle->adopted_at_epoch != sm_epoch(manager->sm)) &&
		   sm_should_adopt(manager->sm)) {
		cycle->adopted_at_epoch = sm_epoch(manager->sm);
		cycle->adoptions++;
		cycle->phase = READING_TABLES;
		sm_adopt_tables(manager->sm, tables_read, cycle);
	} else {
		start_plan(cycle);
	}
}

static void follow(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	bool changed = cycle->planned_generation != sm_generation(manager->sm) ||
		       cycle->published_details != sm_detail_generation(manager->sm);

	if (sm_observing(manager->sm) || (!changed && !cycle->read_tables))
		return;
	cycle->planned_generation = sm_generation(manager->sm);
	cycle->published_details = sm_detail_generation(manager->sm);
	if (changed)
		publish(cycle,
			subnet_with_tables_of(sm_snapshot(manager->sm),
					      manager->tables_read ? manager->published : NULL));
	if (cycle->read_tables) {
		cycle->read_tables = false;
		cycle->phase = READING_TABLES;
		sm_read_tables(manager->sm, tables_read, cycle);
	}
}

static void wake(void *context)
{
	struct cycle *cycle = context;

	if (cycle->outcome)
		end_apply(cycle, cycle->outcome);
	else if (cycle->phase == IDLE && cycle->observed)
		(cycle->manager->role == ROLE_MASTER ? lead : follow)(cycle);
	if (cycle->progress.applied < cycle->written && !some_feature_is_busy(cycle->manager)) {
		cycle->progress.applied = cycle->written;
		CALL_FEATURES(cycle->manager, progressed);
	}
}

void cycle_observed(void *context)
{
	struct manager *manager = context;

	manager->cycle->observed = true;
	CALL_FEATURES(manager, observed);
	wake_soon(manager->cycle);
}

void cycle_changed(struct cycle *cycle)
{
	wake_soon(cycle);
}

void cycle_role_changed(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;

	readiness_follow(cycle->readiness, NULL);
	cycle->role_changed = true;
	cycle->up_is_due = false;
	cycle->obstacle.text[0] = '\0';
	cycle->pacing = (struct pacing){ 0 };
	cycle->adoptions = 0;
	cycle->written = cycle->progress.applied;
	cycle->reroute = cycle->rebalance = false;
	cycle->replan = manager->role == ROLE_MASTER;
	cycle->observed &= manager->role != ROLE_MASTER;
	manager->tables_read = false;
	if (manager->role == ROLE_STANDBY)
		forget_plan(cycle);
	manager->plan = NULL;
	plan_destroy(cycle->published_plan);
	cycle->published_plan = NULL;
	wake_soon(cycle);
}

void manager_replan(struct manager *manager)
{
	manager->cycle->replan = true;
	wake_soon(manager->cycle);
}

void manager_replan_promptly(struct manager *manager)
{
	manager->cycle->pacing.prompt = true;
	manager_replan(manager);
}

void manager_reroute(struct manager *manager)
{
	manager->cycle->pacing.prompt = manager->cycle->reroute = true;
	wake_soon(manager->cycle);
}

void manager_rebalance(struct manager *manager)
{
	manager->cycle->rebalance = true;
	manager_replan(manager);
}

const struct progress *manager_progress(const struct manager *manager)
{
	return &manager->cycle->progress;
}

void manager_note_change(struct manager *manager, uint64_t number)
{
	manager->cycle->progress.stored = number;
	wake_soon(manager->cycle);
	CALL_FEATURES(manager, stored);
}

void manager_note_replicated(struct manager *manager, uint64_t number)
{
	if (number <= manager->cycle->progress.replicated)
		return;
	manager->cycle->progress.replicated = number;
	CALL_FEATURES(manager, progressed);
}

const char *manager_obstacle(const struct manager *manager, uint64_t number)
{
	const struct cycle *cycle = manager->cycle;

	return cycle->blocked >= number ? cycle_obstacle(cycle) : NULL;
}

void manager_feature_idle(struct manager *manager)
{
	wake_soon(manager->cycle);
}

void manager_read_tables(struct manager *manager)
{
	manager->cycle->read_tables = true;
	wake_soon(manager->cycle);
}

bool manager_settled(const struct manager *manager)
{
	const struct cycle *cycle = manager->cycle;

	if (cycle->phase != IDLE || !cycle->observed || sm_observing(manager->sm))
		return false;
	if (manager->role != ROLE_MASTER)
		return cycle->planned_generation == sm_generation(manager->sm) &&
		       !cycle->read_tables;
	return manager->plan && !plan_is_due(cycle) && !cycle->up_is_due &&
	       !cycle->obstacle.text[0] && !some_feature_is_busy(manager);
}

const char *cycle_obstacle(const struct cycle *cycle)
{
	return cycle->obstacle.text[0] ? cycle->obstacle.text : NULL;
}

const char *cycle_state_name(const struct cycle *cycle)
{
	static const char *const busy[] = {
		[READING_TABLES] = "reading", [PLANNING] = "planning", [APPLYING] = "applying"
	};

	if (cycle->phase != IDLE)
		return busy[cycle->phase];
	if (!cycle->observed)
		return "discovering";
	if (cycle->manager->role != ROLE_MASTER)
		return "following";
	if (cycle_obstacle(cycle))
		return "blocked";
	return plan_is_due(cycle) || cycle->up_is_due ? "planning" : "up";
}

struct plan *cycle_last_applied(const struct cycle *cycle)
{
	return cycle->applied;
}

/* Only a fault of ours leads here. Without its memory, the next plan examines every route. */
static void plan_refuted(struct manager *manager, const struct error *why)
{
	event_emit(&manager->events, (struct event){ LOG_LEVEL_ERROR, "proof-failed" },
		   "the installed routes fail a second verification, and are mended; please report "
		   "this "
		   "as a bug: %s",
		   why->text);
	forget_plan(manager->cycle);
	manager_replan(manager);
}

struct cycle *cycle_create(struct manager *manager)
{
	struct cycle *cycle = NEW(struct cycle);

	cycle->manager = manager;
	cycle->readiness = readiness_create(manager, plan_refuted);
	timer_init(&cycle->wake, manager->clock, wake, cycle);
	return cycle;
}

void cycle_stop(struct cycle *cycle)
{
	timer_stop(&cycle->wake);
	readiness_follow(cycle->readiness, NULL);
}

void cycle_destroy(struct cycle *cycle)
{
	subnet_release(cycle->outcome);
	plan_destroy(cycle->applying);
	plan_destroy(cycle->applied);
	plan_destroy(cycle->published_plan);
	readiness_destroy(cycle->readiness);
	free(cycle);
}
