#include "manager/jobs/jobs.h"

struct jobs {
	struct manager *manager;
	struct roster *roster;
	bool is_stored; /* the records have the ledger of this edition */
	uint64_t edition;
};

struct roster *jobs_roster(void *state)
{
	struct jobs *jobs = state;

	if (!jobs->roster && jobs->manager->published)
		jobs->roster = roster_create(jobs->manager->published->fabric);
	return jobs->roster;
}

static void forget_roster(void *state)
{
	struct jobs *jobs = state;

	if (jobs->roster)
		roster_destroy(jobs->roster);
	jobs->roster = NULL;
}

static void published(void *state, UNUSED const struct subnet *before)
{
	forget_roster(state);
}

static void prepare_plan(UNUSED void *state, struct records *records, struct plan_input *input)
{
	job_record_list running = jobs_read(records, &running_jobs_section, &input->arena);

	VEC_FOREACH (job, &running)
		POLICY_LIST_PUSH(&input->jobs, &input->arena, job_wanted(job));
	if (input->memory)
		return;
	input->inherited = job_routes_read(records);
	input->inherited->inherited = true;
	if (running.count || input->inherited->lid_count)
		input->ledger = input->inherited;
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct jobs *jobs = state;

	if (plan && !plan->ledger)
		jobs->is_stored &= !jobs->edition;
	if (plan && plan->ledger && plan->ledger->defers)
		manager_reroute(jobs->manager);
}

/* Only now do the switches hold what the ledger says. */
static void subnet_up(void *state)
{
	struct jobs *jobs = state;
	const struct ledger *ledger = jobs->manager->plan->ledger;
	uint64_t edition = ledger ? ledger->edition + 1 : 0;

	if (!jobs->is_stored || jobs->edition != edition)
		job_routes_store(jobs->manager->records, ledger);
	jobs->is_stored = true;
	jobs->edition = edition;
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	((struct jobs *)state)->is_stored = false;
}

const struct feature jobs_feature = {
	.size = sizeof(struct jobs),
	.destroy = forget_roster,
	.role_changed = role_changed,
	.prepare_plan = prepare_plan,
	.planned = planned,
	.published = published,
	.subnet_up = subnet_up,
	.sections = SECTIONS(&running_jobs_section, &past_jobs_section, &jobs_started_section,
			     &jobs_ended_section, &job_routes_section),
};
