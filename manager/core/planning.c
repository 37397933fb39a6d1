/* Runs the plan function on a worker, for the loop and for trials. */
#include "manager/core/cycle.h"

struct planning *planning_prepare(struct manager *manager, struct plan_input given,
				  struct records *records, struct plan *last_applied)
{
	struct planning *planning = NEW(struct planning);
	struct plan_input *input = &planning->input;

	planning->manager = manager;
	*input = given;
	input->policy = policy_retain(manager->policy);
	input->engine = manager->options.engine;
	if (manager->role == ROLE_MASTER)
		input->previous = sm_installed(manager->sm);
	else if (manager->published && manager->tables_read)
		input->previous = subnet_retain(manager->published);
	if (last_applied && input->previous) {
		planning->memory_owner = plan_retain(last_applied);
		input->memory = last_applied->reroute.memory;
		input->ledger = last_applied->ledger;
	}
	CALL_FEATURES(manager, prepare_plan, records, input);
	return planning;
}

static void run(struct job *job)
{
	struct planning *planning = CONTAINER_OF(job, struct planning, job);
	struct trial *trial = planning->trial;

	if (planning->input.fabric->manager_port == NO_INDEX) {
		error_set(&planning->error, "the fabric has not been discovered yet");
		return;
	}
	if (trial && trial->survey)
		trial->survey(trial, planning->input.fabric);
	planning->plan = plan_compute(&planning->input, &planning->error);
	if (planning->plan && trial && trial->examine)
		trial->examine(trial, &planning->input, planning->plan);
}

static void finish(struct job *job)
{
	struct planning *planning = CONTAINER_OF(job, struct planning, job);

	planning->done(planning);
	plan_destroy(planning->memory_owner);
	plan_input_free(&planning->input);
	free(planning);
}

void planning_start(struct planning *planning)
{
	planning->job = (struct job){ .run = run, .finish = finish };
	workers_submit(planning->manager->workers, &planning->job);
}

void trial_route_anew(UNUSED struct trial *trial, struct plan_input *input)
{
	input->from_scratch = true;
	input->repair_only = false;
}

static void trial_done(struct planning *planning)
{
	planning->trial->done(planning->trial, planning->plan, &planning->error);
	plan_destroy(planning->plan);
}

void manager_try_plan(struct manager *manager, struct trial *trial)
{
	struct planning *planning = planning_prepare(
		manager, (struct plan_input){ sm_snapshot(manager->sm) },
		trial->draft ? trial->draft : manager->records, cycle_last_applied(manager->cycle));

	planning->trial = trial;
	planning->done = trial_done;
	if (trial->adjust)
		trial->adjust(trial, &planning->input);
	planning_start(planning);
}
