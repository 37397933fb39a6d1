/* Observe, plan, verify, apply, publish.
 *
 * One plan runs at a time. Whatever changes meanwhile only marks the next as due, so events merge.
 * After a quiet spell a plan starts at once; in a burst of changes the pauses between plans grow.
 */
#include "manager/cycle.h"

#include "fabric/names.h"
#include "policy/bindings.h"

#include <stdio.h>
#include <string.h>

#define FIRST_PAUSE (50 * MILLISECONDS)
#define LONGEST_PAUSE (1 * SECONDS)
#define QUIET_SPELL (2 * SECONDS)

/* A repair waits no longer than this for reading elsewhere, as of a node that does not answer. */
#define LONGEST_WAIT_FOR_READING (100 * MILLISECONDS)

/* While changes keep coming, SUBNET UP is still logged this often. */
#define LONGEST_WAIT_FOR_CALM (10 * SECONDS)

enum cycle_phase { IDLE, READING_TABLES, PLANNING, APPLYING };

struct cycle {
	struct manager *manager;
	enum cycle_phase phase;
	struct timer wake;
	bool observed; /* the sm has seen the whole fabric since the role last changed */

	uint64_t planned_generation, planned_details, published_details;
	bool replan, rebalance, read_tables;
	uint64_t term, planned_term; /* a plan is void if the role changed while it was made */
	usec_t due_since, planned_at, pause, reading_progress_at;
	uint64_t generation_seen;

	struct plan *applying, *applied, *published_plan;
	usec_t adopted_for;
	uint64_t times_up_then;
	bool up_is_due;
	usec_t up_due_since;
	struct error obstacle;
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
	return cycle->replan || cycle->planned_generation != sm_generation(cycle->manager->sm);
}

static void count_problem(void *count, UNUSED const struct sm_problem *problem)
{
	++*(unsigned *)count;
}

static void announce(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	const struct fabric *fabric = manager->published->fabric;

	cycle->up_is_due = false;
	manager->sick_nodes = 0;
	sm_each_problem(manager->sm, count_problem, &manager->sick_nodes);
	manager->times_up++;
	event_emit(&manager->events, (struct event){ LOG_LEVEL_INFO, "subnet-up" },
		   "SUBNET UP: %u hosts, %zu switches, %s routing, %u sick nodes left out",
		   fabric_count_hosts(fabric), fabric->switches.count,
		   manager->plan->reroute.routing.engine, manager->sick_nodes);
	CALL_FEATURES(manager, subnet_up);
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
	usec_t waited = clock_now(manager->clock) - cycle->up_due_since;

	if (!cycle->up_is_due || some_feature_is_busy(manager))
		return;
	if (waited >= LONGEST_WAIT_FOR_CALM || (!plan_is_due(cycle) && !sm_observing(manager->sm)))
		announce(cycle);
	else
		timer_start_within(&cycle->wake, LONGEST_WAIT_FOR_CALM - waited);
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
	cycle->up_is_due = false;
	cycle->up_due_since = 0;
	if (is_failure)
		CALL_FEATURES(manager, planned, NULL, error);
}

static bool was_warned(const struct plan *plan, const char *text)
{
	if (plan)
		VEC_FOREACH (warning, &plan->warnings)
			if (!strcmp(*warning, text))
				return true;
	return false;
}

static void explain(const struct cycle *cycle, const struct plan *plan)
{
	const struct reroute *reroute = &plan->reroute,
			     *before = cycle->applied ? &cycle->applied->reroute : NULL;

	if (!before || strcmp(before->routing.engine, reroute->routing.engine) != 0)
		log_info("routing: %s: %s", reroute->routing.engine, reroute->routing.reason);
	if (reroute->note[0])
		event_emit(&cycle->manager->events, (struct event){ LOG_LEVEL_INFO, "reroute" },
			   "%s", reroute->note);
	log_debug(
		"plan: routed in %.3f s, proved in %.3f s, %llu entries move in %zu ordered writes",
		reroute->routing.route_seconds, reroute->routing.verify_seconds,
		(unsigned long long)reroute->entries_moved, reroute->writes.count);
	VEC_FOREACH (warning, &plan->warnings)
		if (!was_warned(cycle->applied, *warning))
			log_warning("%s", *warning);
}

static void plan_done(struct planning *planning)
{
	struct manager *manager = planning->manager;
	struct cycle *cycle = manager->cycle;

	cycle->phase = IDLE;
	wake_soon(cycle);
	if (manager->stopped || cycle->planned_term != cycle->term) {
		plan_destroy(planning->plan);
		return;
	}
	if (!planning->plan) {
		error_set(&planning->error, "nothing is written, for there is no valid plan: %s",
			  planning->error.text);
		set_obstacle(cycle, &planning->error, true);
		return;
	}
	cycle->obstacle.text[0] = '\0';
	cycle->phase = APPLYING;
	cycle->applying = planning->plan;
	explain(cycle, planning->plan);
	CALL_FEATURES(manager, planned, planning->plan, NULL);
	sm_apply(manager->sm, planning->plan->subnet, &planning->plan->reroute.writes);
}

void cycle_activating(void *context)
{
	struct manager *manager = context;
	struct cycle *cycle = manager->cycle;

	plan_destroy(cycle->published_plan);
	manager->plan = cycle->published_plan = plan_retain(cycle->applying);
	publish(cycle, subnet_retain(cycle->applying->subnet));
}

void cycle_applied(void *context, bool whole)
{
	struct manager *manager = context;
	struct cycle *cycle = manager->cycle;
	struct plan *plan = cycle->applying;

	cycle->phase = IDLE;
	cycle->applying = NULL;
	plan_destroy(cycle->applied);
	cycle->applied = plan;
	wake_soon(cycle);
	if (!whole || cycle->planned_term != cycle->term)
		return;
	cycle->rebalance &= cycle->replan;
	cycle->up_is_due = true;
	if (!cycle->up_due_since || manager->times_up != cycle->times_up_then)
		cycle->up_due_since = clock_now(manager->clock);
	cycle->times_up_then = manager->times_up;
	plan_destroy(cycle->published_plan);
	manager->plan = cycle->published_plan = plan_retain(plan);

	bool current = cycle->planned_details == sm_detail_generation(manager->sm);
	cycle->published_details = sm_detail_generation(manager->sm);
	publish(cycle,
		current ? subnet_retain(plan->subnet) : sm_refreshed(manager->sm, plan->subnet));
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
		  has_link ? "%s cannot be brought up: it or its neighbour is sick"
			   : "%s has no link; waiting for one",
		  port_label(snapshot, own).text);
	set_obstacle(cycle, &error, has_link);
	return true;
}

static void start_plan(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	struct fabric *snapshot = sm_snapshot(manager->sm);
	usec_t now = clock_now(manager->clock);
	bool in_burst = cycle->planned_at && now - cycle->planned_at < cycle->pause + QUIET_SPELL;

	cycle->pause = in_burst ? MIN(cycle->pause * 2, LONGEST_PAUSE) : FIRST_PAUSE;
	cycle->planned_at = now;
	cycle->planned_generation = sm_generation(manager->sm);
	cycle->planned_details = sm_detail_generation(manager->sm);
	cycle->planned_term = cycle->term;
	cycle->replan = cycle->up_is_due = false;
	cycle->due_since = 0;
	if (snapshot->manager_port == NO_INDEX || is_cut_off(cycle, snapshot)) {
		fabric_destroy(snapshot);
		return;
	}

	struct planning *planning = planning_prepare(manager, snapshot, cycle->applied);
	planning->input.from_scratch |= cycle->rebalance;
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

/* How long the next plan must still wait. A plan made in the midst of a discovery would be for half
 * a fabric, so it waits while the model still changes; but not for ever. */
static usec_t wait_before_plan(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;
	usec_t now = clock_now(manager->clock), ready_at = cycle->planned_at + cycle->pause;

	if (!cycle->due_since)
		cycle->due_since = now;
	if (cycle->generation_seen != sm_generation(manager->sm)) {
		cycle->generation_seen = sm_generation(manager->sm);
		cycle->reading_progress_at = now;
	}
	if (sm_observing(manager->sm))
		ready_at = MAX(ready_at, MIN(cycle->reading_progress_at + LONGEST_WAIT_FOR_READING,
					     cycle->due_since + LONGEST_WAIT_FOR_CALM));
	return ready_at - now;
}

static void lead(struct cycle *cycle)
{
	struct manager *manager = cycle->manager;

	announce_if_up(cycle);
	if (!plan_is_due(cycle)) {
		if (manager->plan && !cycle->obstacle.text[0] &&
		    cycle->published_details != sm_detail_generation(manager->sm)) {
			cycle->published_details = sm_detail_generation(manager->sm);
			publish(cycle, sm_refreshed(manager->sm, manager->published));
		}
		return;
	}
	if (some_feature_holds_plan(manager))
		return;

	usec_t wait = wait_before_plan(cycle);
	if (wait > 0) {
		timer_start_within(&cycle->wake, wait);
	} else if (sm_should_adopt(manager->sm) && cycle->adopted_for != cycle->due_since) {
		cycle->adopted_for = cycle->due_since;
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

	if (cycle->phase != IDLE || !cycle->observed)
		return;
	if (cycle->manager->role == ROLE_MASTER)
		lead(cycle);
	else
		follow(cycle);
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

	cycle->term++;
	cycle->up_is_due = false;
	cycle->obstacle.text[0] = '\0';
	cycle->planned_at = cycle->pause = cycle->due_since = 0;
	cycle->replan = manager->role == ROLE_MASTER;
	cycle->observed &= manager->role != ROLE_MASTER;
	manager->tables_read = false;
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

void manager_rebalance(struct manager *manager)
{
	manager->cycle->rebalance = true;
	manager_replan(manager);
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

struct cycle *cycle_create(struct manager *manager)
{
	struct cycle *cycle = NEW(struct cycle);

	cycle->manager = manager;
	timer_init(&cycle->wake, manager->clock, wake, cycle);
	return cycle;
}

void cycle_stop(struct cycle *cycle)
{
	timer_stop(&cycle->wake);
}

void cycle_destroy(struct cycle *cycle)
{
	plan_destroy(cycle->applying);
	plan_destroy(cycle->applied);
	plan_destroy(cycle->published_plan);
	free(cycle);
}
